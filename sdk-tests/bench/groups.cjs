// The Pulumi program of the preview rows.

/** @param {{ cluster: any, groups: number, throughPlugin?: boolean }} args */
exports.default = ({ cluster, groups, throughPlugin }) => {
  const declare = throughPlugin ? remoteGroup : localGroup;
  for (let n = 0; n < groups; n++) {
    declare(`group-${n}`, { cluster, serverType: "cpx32", location: "nbg1", size: 3 });
  }
};

/** @type {(name: string, args: any) => unknown} */
const localGroup = (name, args) => new (require("pulumi-hcloud-nodegroup").NodeGroup)(name, args);

/**
 * As with a generated SDK, the program loads none of the package.
 * @type {(name: string, args: any) => unknown}
 */
const remoteGroup = (name, args) => {
  const { ComponentResource } = require("@pulumi/pulumi");
  return new ComponentResource("hcloud-nodegroup:index:NodeGroup", name, args, {}, true);
};
