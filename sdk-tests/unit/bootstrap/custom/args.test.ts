import { expect } from "chai";
import { bootstrapOf, itRefuses, joining } from "../../../support/specArgs";

describe("custom args", () => {
  it("keeps a function as it is, and gives text Unix line ends", () => {
    const userData = () => "#!/bin/sh";
    expect(bootstrapOf({ custom: { userData } })).to.deep.equal({ kind: "custom", userData });
    expect(bootstrapOf({ custom: { userData: "\uFEFF#!/bin/sh\r\nid\r\n" } })).to.include({
      userData: "#!/bin/sh\nid\n",
    });
  });

  itRefuses([
    [
      "UTF-16",
      joining({ custom: { userData: Buffer.from("#!/bin/sh", "utf16le").toString() } }),
      "cluster.bootstrap.custom.userData",
      /UTF-16/,
    ],
    [
      "an object for user data",
      joining({ custom: { userData: {} } }),
      "cluster.bootstrap.custom.userData",
      /a string or a function/,
    ],
  ]);
});
