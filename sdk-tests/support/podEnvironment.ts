import fs from "node:fs";
import os from "node:os";
import path from "node:path";
import { serve, type Transport } from "../../src/testing/http";
import { FrontDoor, root } from "./frontDoor";

interface Api {
  readonly transport: Transport;
  readonly token: string;
}

/** The variables and the credentials of a controller's pod, with both APIs served on loopback. */
export async function podEnvironment(hetzner: Api, kubernetes: Api) {
  const door = new FrontDoor();
  const [hcloud, api] = [await serve(hetzner.transport), await serve(kubernetes.transport)];
  const account = fs.mkdtempSync(path.join(os.tmpdir(), "account-"));
  fs.writeFileSync(path.join(account, "token"), kubernetes.token);
  fs.writeFileSync(path.join(account, "ca.crt"), root.cert);
  return {
    env: {
      HCLOUD_TOKEN: hetzner.token,
      HCLOUD_ENDPOINT: hcloud.url,
      KUBERNETES_SERVICE_HOST: "127.0.0.1",
      KUBERNETES_SERVICE_PORT: `${await door.tls(Number(new URL(api.url).port))}`,
      HCLOUD_NODEGROUP_SERVICE_ACCOUNT: account,
      HCLOUD_NODEGROUP_LISTEN: "127.0.0.1:0",
    },
    async close() {
      door.close();
      await Promise.all([hcloud.close(), api.close()]);
      fs.rmSync(account, { recursive: true });
    },
  };
}
