// Stand-in for pulumi-resource-command, which is not published as a Go module. It serves local.Command only.
// It speaks gRPC directly, as the SDK's provider.main would add most of a second to every run.
// Diffs and previews are left to the engine, whose defaults match the real provider: any changed input is an
// update, and a preview runs nothing and leaves the output unknown.

import { randomBytes } from "node:crypto";
import { setMaxListeners } from "node:events";
import { credentials } from "@grpc/grpc-js";
import { EngineClient } from "@pulumi/pulumi/proto/engine_grpc_pb";
import { LogRequest, LogSeverity } from "@pulumi/pulumi/proto/engine_pb";
import { ResourceProviderService } from "@pulumi/pulumi/proto/provider_grpc_pb";
import * as rpc from "@pulumi/pulumi/proto/provider_pb";
import { Empty } from "google-protobuf/google/protobuf/empty_pb";
import { Struct } from "google-protobuf/google/protobuf/struct_pb";
import { type CommandProperties, runCommand } from "./local-command";
import { engineAddress, method, servePlugin } from "./plugin-server";

/** How the engine marks a secret on the wire. */
const SECRET = { key: "4dabf18193072939515e22adb298388d", signature: "1b47061264138c4ac30d75fd1eb44270" };

const engine = new EngineClient(engineAddress(), credentials.createInsecure());
const shutdown = new AbortController();
setMaxListeners(0, shutdown.signal);

interface Step {
  urn: string;
  action: "create" | "update" | "delete";
  inputs: Struct | undefined;
  previous?: Struct;
  cancelled: AbortSignal;
}

/** Runs the step's command, and returns the resource's new state. */
async function perform({ urn, action, inputs: wire, previous: previousWire, cancelled }: Step): Promise<Struct> {
  const properties = wire?.toJavaScript() ?? {};
  const inputs = reveal(wire);
  const previous = previousWire && reveal(previousWire);
  const command = inputs[action] ?? (action === "update" ? inputs.create : undefined);
  let shown = Promise.resolve();
  const showLine = (line: string) => {
    shown = shown.then(() => showStatus(urn, line));
  };
  const signal = AbortSignal.any([cancelled, shutdown.signal]);
  const { stdout, stderr } =
    command !== undefined
      ? await runCommand({ command, inputs, previous, showLine, cancelled: signal }).finally(() => shown)
      : { stdout: previous?.stdout ?? "", stderr: previous?.stderr ?? "" };
  // As in the real provider, a secret input makes only the output of the same name secret.
  return Struct.fromJavaScript({ ...properties, stdout, stderr });
}

function reveal(properties: Struct | undefined): CommandProperties {
  return JSON.parse(JSON.stringify(properties?.toJavaScript() ?? {}), (_key, value) =>
    value?.[SECRET.key] === SECRET.signature ? value.value : (value ?? undefined),
  );
}

function showStatus(urn: string, line: string): Promise<void> {
  const request = new LogRequest().setUrn(urn).setSeverity(LogSeverity.INFO).setMessage(line).setEphemeral(true);
  return new Promise((resolve) => {
    engine.log(request, (error) => {
      if (error) console.error(`The engine did not take the line "${line}": ${error.message}`);
      resolve();
    });
  });
}

function check(request: rpc.CheckRequest): rpc.CheckResponse {
  if (!request.getUrn().includes("command:local:Command::")) {
    throw new Error(`The command stand-in serves only local.Command, not ${request.getUrn()}.`);
  }
  return new rpc.CheckResponse().setInputs(request.getNews());
}

servePlugin(ResourceProviderService, process.env.PLUGIN_VERSION ?? "0.0.0", {
  configure: method(() => new rpc.ConfigureResponse().setAcceptsecrets(true)),
  check: method(check),
  diff: method(() => new rpc.DiffResponse().setChanges(rpc.DiffResponse.DiffChanges.DIFF_UNKNOWN)),
  read: method((request: rpc.ReadRequest) =>
    new rpc.ReadResponse().setId(request.getId()).setProperties(request.getProperties()).setInputs(request.getInputs()),
  ),
  create: method(async (request: rpc.CreateRequest, cancelled) => {
    const state = await perform({
      urn: request.getUrn(),
      action: "create",
      inputs: request.getProperties(),
      cancelled,
    });
    return new rpc.CreateResponse().setId(request.getName() + randomBytes(4).toString("hex")).setProperties(state);
  }),
  update: method(async (request: rpc.UpdateRequest, cancelled) => {
    const [inputs, previous] = [request.getNews(), request.getOlds()];
    const state = await perform({ urn: request.getUrn(), action: "update", inputs, previous, cancelled });
    return new rpc.UpdateResponse().setProperties(state);
  }),
  delete: method(async (request: rpc.DeleteRequest, cancelled) => {
    const state = request.getProperties();
    await perform({ urn: request.getUrn(), action: "delete", inputs: state, previous: state, cancelled });
    return new Empty();
  }),
  cancel: method(() => {
    shutdown.abort();
    return new Empty();
  }),
});
