import { NodeGroup } from "pulumi-hcloud-nodegroup";
import { operate } from "./operate.cjs";

await operate(NodeGroup);
