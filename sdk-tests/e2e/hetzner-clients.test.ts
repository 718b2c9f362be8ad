import { execFile } from "node:child_process";
import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { promisify } from "node:util";
import { expect } from "chai";
import { HetznerCloud } from "../../src/testing/hetzner";
import { type Listener, serve } from "../../src/testing/http";
import { tool, type ToolName } from "../support/tools";

const PYTHON_PRELUDE = `
import json, os
from hcloud import APIException, Client
from hcloud.actions import ActionFailedException

client = Client(os.environ["HCLOUD_TOKEN"], os.environ["HCLOUD_ENDPOINT"], poll_interval=0.05)

def create(name, **options):
    created = client.servers.create(
        name,
        client.server_types.get_by_name("cax21"),
        client.images.get_by_name_and_architecture("ubuntu-24.04", "arm"),
        location=client.locations.get_by_name("hel1"),
        **options,
    )
    for action in [created.action, *created.next_actions]:
        action.wait_until_finished(max_retries=2000)
    return client.servers.get_by_id(created.server.id)
`;

describe("Hetzner's own clients against the simulator", function () {
  // The first run installs them.
  this.timeout(600_000);

  let cloud: HetznerCloud;
  let listener: Listener;
  let home: string;

  beforeEach(async () => {
    cloud = new HetznerCloud();
    cloud.addNetwork("prod");
    cloud.addSshKey("ops");
    listener = await serve(cloud.transport);
    home = mkdtempSync(join(tmpdir(), "hetzner-clients-"));
  });

  afterEach(async () => {
    cloud.close();
    await listener.close();
    rmSync(home, { recursive: true });
  });

  /** The environment is bare, so that no token, context or proxy of this machine is used. */
  async function run(name: ToolName, args: string[]) {
    const env = { HOME: home, HCLOUD_TOKEN: cloud.token, HCLOUD_ENDPOINT: listener.url };
    return (await promisify(execFile)(await tool(name), args, { env })).stdout;
  }

  const python = async (script: string) =>
    JSON.parse(await run("python-hcloud", ["-c", PYTHON_PRELUDE + script]));

  it("the Python client creates a server and reads it back", async () => {
    const firewall = cloud.addFirewall("guard");
    const group = cloud.addPlacementGroup("spread");
    const seen = await python(`
server = create(
    "web",
    labels={"env": "prod"},
    user_data="#cloud-config\\n",
    networks=[client.networks.get_by_name("prod")],
    ssh_keys=[client.ssh_keys.get_by_name("ops")],
    firewalls=[client.firewalls.get_by_name("guard")],
    placement_group=client.placement_groups.get_by_name("spread"),
)
print(json.dumps([
    server.status, server.server_type.cores, server.location.network_zone, server.private_net[0].ip,
    server.public_net.firewalls[0].firewall.id, server.placement_group.id,
]))`);
    expect(seen).to.deep.equal(["running", 4, "eu-central", "10.0.0.2", firewall.id, group.id]);
    expect(cloud.server("web")).to.deep.include({
      labels: { env: "prod" },
      userData: "#cloud-config\n",
    });
  });

  it("the Python client lists across pages, relabels and deletes", async () => {
    const members = Array.from({ length: 120 }, () => cloud.addServer({ labels: { pool: "a" } }));
    cloud.addServer({ labels: { pool: "b" } });
    const listed = await python(`
servers = client.servers.get_all(label_selector="pool=a")
servers[0].update(labels={"moved": "yes"})
servers[1].delete().wait_until_finished(max_retries=2000)
print(json.dumps([server.id for server in servers]))`);
    expect(listed).to.deep.equal(members.map(({ id }) => id));
    expect(cloud.requests.filter(({ route }) => route === "GET /servers")).to.have.length(3);
    expect(members[0]?.labels).to.deep.equal({ moved: "yes" });
    expect(cloud.server(members[1]!.id)).to.equal(undefined);
    expect(cloud.servers()).to.have.length(120);
  });

  it("the Python client resets a server and cuts its power", async () => {
    const { id } = cloud.addServer();
    const seen = await python(`
server = client.servers.get_by_id(${id})
seen = []
for act in [server.reset, server.power_off, server.power_on]:
    action = act()
    action.wait_until_finished(max_retries=2000)
    server.reload()
    seen.append([action.command, server.status])
print(json.dumps(seen))`);
    expect(seen).to.deep.equal([
      ["reset_server", "running"],
      ["stop_server", "off"],
      ["start_server", "running"],
    ]);
  });

  it("the Python client rebuilds a server, unless it is protected", async () => {
    const { id, ipv4 } = cloud.addServer({ userData: "first" });
    const seen = await python(`
server = client.servers.get_by_id(${id})
debian = client.images.get_by_name_and_architecture("debian-13", "x86")
rebuilt = server.rebuild(debian, user_data="second")
rebuilt.action.wait_until_finished(max_retries=2000)
server.reload()
seen = [rebuilt.action.command, rebuilt.root_password, server.status, server.image.name, server.public_net.ipv4.ip]
seen.append([action.status for action in server.get_actions()])
server.change_protection(delete=True, rebuild=True).wait_until_finished(max_retries=2000)
try:
    server.rebuild(debian, user_data="third")
except APIException as refusal:
    seen.append(refusal.code)
print(json.dumps(seen))`);
    expect(seen).to.deep.equal([
      ...["rebuild_server", `simulated-root-password-${id}`, "running", "debian-13", ipv4],
      ["success"],
      "protected",
    ]);
    expect(cloud.server(id)?.userData).to.equal("second");
  });

  it("the Python client understands a refusal, and a create that fails later", async () => {
    cloud.addServer({ name: "taken" });
    cloud.faults.create = () => "off";
    const codes = await python(`
codes = []
for name in ["taken", "doomed"]:
    try:
        create(name)
    except APIException as refusal:
        codes.append(refusal.code)
    except ActionFailedException as failure:
        codes.append(failure.action.error["code"])
print(json.dumps(codes))`);
    expect(codes).to.deep.equal(["uniqueness_error", "unknown_error"]);
  });

  it("the hcloud command creates and deletes a server", async () => {
    const userData = join(home, "user-data");
    writeFileSync(userData, "#cloud-config\n");
    const output = await run("hcloud", [
      ...["server", "create", "--name", "web", "--type", "cpx32", "--image", "debian-13"],
      ...["--location", "nbg1", "--network", "prod", "--ssh-key", "ops", "--label", "env=prod"],
      ...["--user-data-from-file", userData],
    ]);
    const server = cloud.server("web");
    expect(server).to.deep.include({ status: "running", labels: { env: "prod" } });
    expect(server?.userData).to.equal("#cloud-config\n");
    expect(output).to.contain(server?.ipv4);

    const gone = new Promise((resolve) => cloud.onGone(resolve));
    await run("hcloud", ["server", "delete", "web"]);
    expect(await gone).to.equal(server);
  });
});
