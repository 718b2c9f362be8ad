// The Pulumi program of the preview row.
const { NodeGroup } = require("pulumi-hcloud-nodegroup");

/** @param {{ cluster: any, groups: number }} args */
exports.default = ({ cluster, groups }) => {
  for (let n = 0; n < groups; n++) {
    new NodeGroup(`group-${n}`, { cluster, serverType: "cpx32", location: "nbg1", size: 3 });
  }
};
