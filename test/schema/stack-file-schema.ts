// The JSON Schema of a stack file, from the type of the settings. zod's own export would leave out every custom rule's type.

import { join } from "node:path";
import ts from "typescript";
import type { SettingsInput } from "../../config/settings";

type Schema = Record<string, unknown>;

const DESCRIPTIONS: Record<keyof SettingsInput, string> = {
  cluster: "The cluster: a kubeconfig's context, or an AKS cluster.",
  kubeconfig: "A kubeconfig's contents. Set it with pulumi config set --secret kubeconfig < file.",
  placement: "Where the add-ons' pods run. The pool is system, any, or an AKS pool's name.",
  addons: "By name: true, or its settings. Built in are cert-manager, envoy-gateway, ingress-nginx and hnc.",
  edge: "The way in: a controller to install, or a class or Gateway that is already there.",
  https: "The hosts, their issuer and their routes.",
  identities: "Azure workload identities, by name.",
  grants: "Azure role assignments on storage accounts and registries.",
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

export function stackFileSchema(): Schema {
  const { checker, type } = settingsType();
  const descriptions: Record<string, string> = DESCRIPTIONS;
  const keys = type.getProperties();
  const properties = keys.map((key) => {
    const schema = schemaOf(checker, checker.getTypeOfSymbol(key));
    return [NAMESPACE + key.name, { description: descriptions[key.name], ...(AS_TEXT[String(schema.type)] ?? schema) }];
  });
  const unknownKey = `^${NAMESPACE}(?!(${keys.map(({ name }) => name).join("|")})$)`;
  return {
    $schema: "http://json-schema.org/draft-07/schema#",
    title: "A stack file of cluster-addons",
    type: "object",
    properties: {
      config: {
        type: "object",
        properties: Object.fromEntries(properties),
        patternProperties: { [unknownKey]: false },
      },
    },
    definitions: { text: { anyOf: [{ type: "string" }, SECRET] } },
  };
}

function settingsType(): { checker: ts.TypeChecker; type: ts.Type } {
  const path = join(__dirname, "../../config/settings.ts");
  const options = { strict: true, module: ts.ModuleKind.NodeNext, lib: ["lib.es2023.d.ts"], types: [] };
  const program = ts.createProgram([path], options);
  const checker = program.getTypeChecker();
  const aliases = program.getSourceFile(path)?.statements.filter(ts.isTypeAliasDeclaration);
  const alias = aliases?.find(({ name }) => name.text === "SettingsInput");
  if (!alias) throw new Error(`${path} declares no SettingsInput.`);
  return { checker, type: checker.getTypeAtLocation(alias) };
}

function schemaOf(checker: ts.TypeChecker, type: ts.Type): Schema {
  const is = (flags: ts.TypeFlags, candidate: ts.Type): boolean => (candidate.flags & flags) !== 0;
  const members = type.isUnion() ? type.types.filter((member) => !is(ts.TypeFlags.Undefined, member)) : [type];
  const literals = members.filter((member) => is(ts.TypeFlags.Literal, member));
  const values = literals.map((literal): unknown => JSON.parse(checker.typeToString(literal))).sort();
  const choice = values.join() === "false,true" ? { type: "boolean" } : { enum: values };
  const shapes = members.filter((member) => !literals.includes(member)).map((member) => shapeOf(checker, member));
  const all = [...(values.length > 0 ? [choice] : []), ...shapes];
  return all.length === 1 && all[0] ? all[0] : { anyOf: all };
}

function shapeOf(checker: ts.TypeChecker, type: ts.Type): Schema {
  if (type.flags & ts.TypeFlags.String) return { $ref: "#/definitions/text" };
  if (type.flags & ts.TypeFlags.Number) return { type: "number" };
  if (type.flags & ts.TypeFlags.Unknown) return {};
  if (!(type.flags & ts.TypeFlags.Object)) throw new Error(`No schema for ${checker.typeToString(type)}.`);
  const [item, entry] = [type.getNumberIndexType(), type.getStringIndexType()];
  if (item) return { type: "array", items: schemaOf(checker, item) };
  if (entry) return { type: "object", additionalProperties: schemaOf(checker, entry) };
  const keys = type.getProperties().sort((a, b) => a.name.localeCompare(b.name, "en"));
  const required = keys.filter(({ flags }) => !(flags & ts.SymbolFlags.Optional)).map(({ name }) => name);
  return {
    type: "object",
    properties: Object.fromEntries(keys.map((key) => [key.name, schemaOf(checker, checker.getTypeOfSymbol(key))])),
    ...(required.length > 0 && { required }),
    additionalProperties: false,
  };
}
