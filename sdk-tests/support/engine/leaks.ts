import { expect } from "chai";
import type { RunOptions } from "../engine";
import type { Scene } from "./scene";

export const USER_DATA = "a-password-in-the-user-data";
export const cloudInit = `#cloud-config\nruncmd:\n  - echo ${USER_DATA}\n`;

/** What a secret looks like as it is, and inside base64 at any offset. */
function disguises(text: string): string[] {
  const encode = (pad: string) =>
    Buffer.from(pad + text)
      .toString("base64")
      .slice(4, -4);
  return [text, ...["", " ", "  "].map(encode)];
}

/** After each test of the suite, searches the raw state file and all logs for these secrets. */
export function watchForLeaks(scene: Scene): Set<string> {
  const secrets = new Set<string>();
  afterEach("no secret is in the state file or the logs", () => {
    const { hcloudToken, cluster, kubernetes } = scene.simulator;
    const ever = [
      hcloudToken,
      cluster.bootstrap.k3s.token,
      kubernetes.token,
      USER_DATA,
      "get.k3s.io",
    ];
    for (const each of ever) secrets.add(each);
    const places = { state: scene.stack.rawState(), logs: scene.stack.transcript };
    for (const [place, text] of Object.entries(places)) {
      const found = [...secrets].filter((each) =>
        disguises(each).some((form) => text.includes(form)),
      );
      expect(found, `secrets in the ${place}`).to.be.empty;
    }
  });
  return secrets;
}

/** With every input and output printed. */
export const VERBOSE: RunOptions = { flags: ["--diff", "--show-sames"] };
