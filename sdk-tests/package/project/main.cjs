const { NodeGroup } = require("pulumi-hcloud-nodegroup");
const { operate } = require("./operate.cjs");

operate(NodeGroup);
