// Node can read certificates but not make them, and unit tests run no other program.

import { generateKeyPairSync, sign } from "node:crypto";

function der(tag: number, ...parts: Buffer[]): Buffer {
  const body = Buffer.concat(parts);
  const size = body.length;
  const length = size < 128 ? [size] : size < 256 ? [0x81, size] : [0x82, size >> 8, size & 255];
  return Buffer.concat([Buffer.from([tag, ...length]), body]);
}

const sequence = (...parts: Buffer[]) => der(0x30, ...parts);
const oid = (hex: string) => der(0x06, Buffer.from(hex, "hex"));
const time = (text: string) => der(0x17, Buffer.from(text));
const [ED25519, COMMON_NAME] = [oid("2b6570"), oid("550403")];

/** A self-signed certificate for a common name, and its key, both as PEM. */
export function selfSigned(commonName: string) {
  const { publicKey, privateKey } = generateKeyPairSync("ed25519");
  const name = sequence(der(0x31, sequence(COMMON_NAME, der(0x0c, Buffer.from(commonName)))));
  const serial = der(0x02, Buffer.from([1]));
  const validity = sequence(time("200101000000Z"), time("491231000000Z"));
  const key = publicKey.export({ type: "spki", format: "der" });
  const body = sequence(serial, sequence(ED25519), name, validity, name, key);
  const signature = der(0x03, Buffer.from([0]), sign(null, body, privateKey));
  const lines = sequence(body, sequence(ED25519), signature)
    .toString("base64")
    .match(/.{1,64}/g)!;
  return {
    cert: ["-----BEGIN CERTIFICATE-----", ...lines, "-----END CERTIFICATE-----\n"].join("\n"),
    key: privateKey.export({ type: "pkcs8", format: "pem" }) as string,
  };
}
