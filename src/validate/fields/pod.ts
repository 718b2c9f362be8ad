// What the autoscaler's options and the controller's have in common.

import { line } from "./scalars";

/** The official image. The node labeler and the controller are scripts that run on it. */
export const NODE_IMAGE = "docker.io/library/node:24-alpine";

// The grammar of github.com/distribution/reference, by which a kubelet reads an image's name.
const HOST_PART = /[a-zA-Z0-9](?:[a-zA-Z0-9-]*[a-zA-Z0-9])?/.source;
const REGISTRY = `(?:${HOST_PART}(?:\\.${HOST_PART})*|\\[[a-fA-F0-9:]+\\])(?::\\d+)?`;
const PATH_PART = /[a-z0-9]+(?:(?:[._]|__|-+)[a-z0-9]+)*/.source;
const TAG = /\w[\w.-]{0,127}/.source;
const DIGEST = /sha256:[a-f0-9]{64}|sha384:[a-f0-9]{96}|sha512:[a-f0-9]{128}/.source;
const REFERENCE = new RegExp(
  `^(?:${REGISTRY}/)?${PATH_PART}(?:/${PATH_PART})*(?::${TAG})?(?:@(?:${DIGEST}))?$`,
);

export const nodeImage = line
  .max(512)
  .regex(
    REFERENCE,
    `is not an image's name. Write [registry/]repository[:tag][@sha256:digest], such as ` +
      `"registry.example.com/library/node:24-alpine"`,
  )
  .default(NODE_IMAGE);

export const namespace = line
  .regex(/^[a-z0-9]([a-z0-9-]{0,61}[a-z0-9])?$/, "must be a namespace's name: a-z, 0-9 and -")
  .default("kube-system");
