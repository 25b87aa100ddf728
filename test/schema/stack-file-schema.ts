// The JSON Schema of a stack file, and of a file of settings that a stack extends.

import type { SettingsInput } from "../../config/settings";
import { type Schema, schemaOf, typeIn } from "./type-schema";

const DESCRIPTIONS: Record<keyof SettingsInput, string> = {
  cluster: "The cluster: a kubeconfig's context, or an AKS cluster.",
  kubeconfig: "A kubeconfig's contents. Set it with pulumi config set --secret kubeconfig < file.",
  placement: "Where the add-ons' pods run. The pool is system, any, or an AKS pool's name.",
  addons: "By name: true, or its settings. Built in are cert-manager, envoy-gateway, ingress-nginx and hnc.",
  edge: "The way in: a controller to install, or a class or Gateway that is already there.",
  https: "The hosts, their issuer and their routes.",
  edges: "More edges, by name, with the keys of edge.",
  sites: "More sites, by name, with the keys of https. Each has its own certificate.",
  abandonEdges: "Edges that may be removed although they still carry traffic.",
  tags: "Tags for all that the stack makes in Azure.",
  identities: "Azure workload identities, by name.",
  grants: "Azure role assignments.",
  imageRegistry: "A mirror to pull every image from, such as acrprod.azurecr.io.",
  adopt: "The project/stack whose objects this stack takes over, such as its own earlier name.",
  preflight: "false skips the scheduling and capacity part of the preflight. Default: true.",
  timeoutSeconds: "The deadline of each check. Default: 600.",
};

const NAMESPACE = "cluster-addons:";
const SECRET = { type: "object", properties: { secure: { type: "string" } }, required: ["secure"] };
/** `pulumi config set` writes a number or a flag as text. */
const AS_TEXT: Record<string, Schema> = {
  number: { type: ["number", "string"], pattern: "^[0-9]+$" },
  boolean: { enum: [true, false, "true", "false"] },
};

const TEXT = { text: { $ref: "#/definitions/text" }, mapText: { $ref: "#/definitions/scalar" } };
const EXTENDS = {
  description: "Files of settings that are merged beneath these: maps deeply, lists whole, and null removes.",
  anyOf: [{ type: "array", items: { type: "string" } }, { type: "string" }],
};
const PULUMIS_KEYS = ["config", "encryptionsalt", "secretsprovider", "encryptedkey", "environment"];

export function stackFileSchema(): Schema {
  const { checker, type } = typeIn("config/settings.ts", "SettingsInput");
  const descriptions: Record<string, string> = DESCRIPTIONS;
  const settings = type.getProperties().map((key) => {
    const [whole, partial] = [false, true].map((partial) =>
      schemaOf(checker, checker.getTypeOfSymbol(key), { ...TEXT, partial }),
    );
    const asText = AS_TEXT[String(whole?.type)];
    return {
      name: key.name,
      whole: asText ?? whole,
      partial: asText ? { anyOf: [asText, { type: "null" }] } : partial,
    };
  });
  const names = ["extends", ...settings.map(({ name }) => name)];
  const partial = settings.map(({ name, partial }) => [
    NAMESPACE + name,
    { description: descriptions[name], ...partial },
  ]);
  return {
    $schema: "http://json-schema.org/draft-07/schema#",
    title: "A stack file of cluster-addons, or a file of settings that one extends",
    type: "object",
    properties: {
      config: {
        type: "object",
        properties: { [`${NAMESPACE}extends`]: EXTENDS, ...Object.fromEntries(partial) },
        patternProperties: { [`^${NAMESPACE}(?!(${names.join("|")})$)`]: false },
        // A stack that extends no file must have each required key itself.
        if: { required: [`${NAMESPACE}extends`] },
        else: { properties: Object.fromEntries(settings.map(({ name, whole }) => [NAMESPACE + name, whole])) },
      },
      ...Object.fromEntries(
        names.map((name) => [name, { $ref: `#/properties/config/properties/${NAMESPACE}${name}` }]),
      ),
    },
    if: { required: ["config"] },
    // biome-ignore lint/suspicious/noThenProperty: it is JSON Schema's word.
    then: { propertyNames: { not: { enum: names } } },
    else: { propertyNames: { enum: [...names, ...PULUMIS_KEYS] } },
    definitions: {
      text: { anyOf: [{ type: "string" }, SECRET] },
      scalar: { anyOf: [{ type: ["string", "number", "boolean"] }, SECRET] },
    },
  };
}
