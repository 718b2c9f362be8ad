// Preloaded into a program and its plugins, it holds each notice back as a busy machine would.
const { setTimeout } = require("node:timers");
const { EngineClient } = require("@pulumi/pulumi/proto/engine_grpc_pb");
const { decodeNotice } = require("../../../dist/automation/notice");

const DELAY_MS = 2000;

const { prototype } = /** @type {Function} */ (EngineClient);
const { log } = prototype;

/**
 * @param {{ getMessage(): string }} request
 * @param {Function} callback
 */
prototype.log = function (request, callback) {
  const send = () => log.call(this, request, callback);
  if (decodeNotice(request.getMessage())) setTimeout(send, DELAY_MS);
  else send();
};
