// JSON Schemas from TypeScript types. zod's own export would leave out every custom rule's type.

import { join } from "node:path";
import ts from "typescript";

export type Schema = Record<string, unknown>;

export interface Style {
  /** The schema of a string. */
  text: Schema;
  /** The schema of a string in a map with free keys. */
  mapText?: Schema;
  /** For maps that are merged: no key is required, and any may be null. What is in a list stays whole. */
  partial?: boolean;
  /** For what the product writes: unknown keys are allowed, and comments become descriptions. */
  open?: boolean;
}

export function typeIn(file: string, name: string): { checker: ts.TypeChecker; type: ts.Type } {
  const path = join(__dirname, "../..", file);
  const options = { strict: true, module: ts.ModuleKind.NodeNext, lib: ["lib.es2023.d.ts"], types: [] };
  const program = ts.createProgram([path], options);
  const checker = program.getTypeChecker();
  const declaration = program
    .getSourceFile(path)
    ?.statements.find(
      (one) => (ts.isTypeAliasDeclaration(one) || ts.isInterfaceDeclaration(one)) && one.name.text === name,
    );
  if (!declaration) throw new Error(`${path} declares no ${name}.`);
  return { checker, type: checker.getTypeAtLocation(declaration) };
}

export function schemaOf(checker: ts.TypeChecker, type: ts.Type, style: Style): Schema {
  const is = (flags: ts.TypeFlags, candidate: ts.Type): boolean => (candidate.flags & flags) !== 0;
  const members = type.isUnion() ? type.types.filter((member) => !is(ts.TypeFlags.Undefined, member)) : [type];
  const literals = members.filter((member) => is(ts.TypeFlags.Literal, member));
  const values = literals.map((literal): unknown => JSON.parse(checker.typeToString(literal))).sort();
  const choice = values.join() === "false,true" ? { type: "boolean" } : { enum: values };
  const shapes = members
    .filter((member) => !literals.includes(member))
    .map((member) => shapeOf(checker, member, style));
  const all = [...(values.length > 0 ? [choice] : []), ...shapes, ...(style.partial ? [{ type: "null" }] : [])];
  return all.length === 1 && all[0] ? all[0] : { anyOf: all };
}

function shapeOf(checker: ts.TypeChecker, type: ts.Type, style: Style): Schema {
  if (type.flags & ts.TypeFlags.String) return style.text;
  if (type.flags & ts.TypeFlags.Number) return { type: "number" };
  if (type.flags & ts.TypeFlags.Unknown) return {};
  if (!(type.flags & ts.TypeFlags.Object)) throw new Error(`No schema for ${checker.typeToString(type)}.`);
  const [item, entry] = [type.getNumberIndexType(), type.getStringIndexType()];
  if (item) return { type: "array", items: schemaOf(checker, item, { ...style, partial: false }) };
  if (entry) {
    const text = entry.flags & ts.TypeFlags.String ? (style.mapText ?? style.text) : style.text;
    return { type: "object", additionalProperties: schemaOf(checker, entry, { ...style, text }) };
  }
  const keys = type.getProperties().sort((a, b) => a.name.localeCompare(b.name, "en"));
  const required = keys
    .filter(({ flags }) => !style.partial && !(flags & ts.SymbolFlags.Optional))
    .map(({ name }) => name);
  const propertyOf = (key: ts.Symbol): Schema => {
    const description = style.open && ts.displayPartsToString(key.getDocumentationComment(checker));
    return { ...(description && { description }), ...schemaOf(checker, checker.getTypeOfSymbol(key), style) };
  };
  return {
    type: "object",
    properties: Object.fromEntries(keys.map((key) => [key.name, propertyOf(key)])),
    ...(required.length > 0 && { required }),
    ...(!style.open && { additionalProperties: false }),
  };
}
