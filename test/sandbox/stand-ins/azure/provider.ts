// Stand-in for pulumi-resource-azure-native. The plugin holds no state: it passes each call on to the sandbox's ARM.

import { isDeepStrictEqual } from "node:util";
import { ResourceProviderService } from "@pulumi/pulumi/proto/provider_grpc_pb";
import * as rpc from "@pulumi/pulumi/proto/provider_pb";
import { Empty } from "google-protobuf/google/protobuf/empty_pb";
import { Struct } from "google-protobuf/google/protobuf/struct_pb";
import { method, servePlugin } from "../pulumi/plugin-server";
import { SUBSCRIPTION } from "./directory";
import { replacingArguments, typeNameOf } from "./resource-types";

const [armUrl = ""] = process.argv.slice(2);
let subscriptionId = SUBSCRIPTION;

async function ask(verb: "invoke" | "create" | "update" | "read" | "delete", ...args: unknown[]) {
  const response = await fetch(`${armUrl}/${verb}`, { method: "POST", body: JSON.stringify(args) });
  const text = await response.text();
  if (!response.ok) throw new Error(text);
  return JSON.parse(text);
}

const plain = (properties: Struct | undefined) => properties?.toJavaScript() ?? {};

/** As the real provider does, it keeps the inputs in the state, and compares the next ones with those. */
const stateOf = (inputs, outputs) => Struct.fromJavaScript({ ...outputs, __inputs: inputs });

function diff(request: rpc.DiffRequest): rpc.DiffResponse {
  const [olds, news] = [Object(plain(request.getOlds()).__inputs), plain(request.getNews())];
  const keys = new Set([...Object.keys(olds), ...Object.keys(news)]);
  // Of the path's arguments, only the resource group may change its letter case.
  const comparable = (inputs, key) => (key === "resourceGroupName" ? inputs[key]?.toLowerCase() : inputs[key]);
  const changed = [...keys].filter((key) => !isDeepStrictEqual(comparable(olds, key), comparable(news, key)));
  const replacing = replacingArguments(typeNameOf(request.getType()));
  const { DIFF_SOME, DIFF_NONE } = rpc.DiffResponse.DiffChanges;
  return new rpc.DiffResponse()
    .setChanges(changed.length > 0 ? DIFF_SOME : DIFF_NONE)
    .setDiffsList(changed)
    .setReplacesList(changed.filter((key) => replacing.includes(key)))
    .setDeletebeforereplace(true);
}

async function read(request: rpc.ReadRequest): Promise<rpc.ReadResponse> {
  const found = await ask("read", request.getId());
  if (!found) return new rpc.ReadResponse();
  // As the real provider does, a refresh copies the outputs that have changed into the inputs.
  const before = plain(request.getProperties());
  const tags = isDeepStrictEqual(before.tags, found.outputs.tags) ? {} : { tags: found.outputs.tags ?? {} };
  const inputs = { ...(before.__inputs ?? found.inputs), ...tags };
  return new rpc.ReadResponse()
    .setId(request.getId())
    .setProperties(stateOf(inputs, found.outputs))
    .setInputs(Struct.fromJavaScript(inputs));
}

// It does not offer previews, so the engine treats every output of a new resource as unknown.
servePlugin(ResourceProviderService, process.env.PLUGIN_VERSION ?? "0.0.0", {
  configure: method((request: rpc.ConfigureRequest) => {
    subscriptionId = String(plain(request.getArgs()).subscriptionId ?? SUBSCRIPTION);
    return new rpc.ConfigureResponse();
  }),
  invoke: method(async (request: rpc.InvokeRequest) => {
    const result = await ask("invoke", subscriptionId, request.getTok(), plain(request.getArgs()));
    return new rpc.InvokeResponse().setReturn(Struct.fromJavaScript(result));
  }),
  check: method((request: rpc.CheckRequest) => new rpc.CheckResponse().setInputs(request.getNews())),
  diff: method(diff),
  read: method(read),
  create: method(async (request: rpc.CreateRequest) => {
    const { id, inputs, outputs } = await ask(
      "create",
      subscriptionId,
      request.getType(),
      plain(request.getProperties()),
    );
    return new rpc.CreateResponse().setId(id).setProperties(stateOf(inputs, outputs));
  }),
  update: method(async (request: rpc.UpdateRequest) => {
    const { inputs, outputs } = await ask("update", request.getId(), request.getType(), plain(request.getNews()));
    return new rpc.UpdateResponse().setProperties(stateOf(inputs, outputs));
  }),
  delete: method(async (request: rpc.DeleteRequest) => {
    await ask("delete", request.getId());
    return new Empty();
  }),
  cancel: method(() => new Empty()),
});
