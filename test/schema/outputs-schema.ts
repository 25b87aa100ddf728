// The JSON Schema of what `pulumi stack output --json` prints, for apps in other languages.

import { type Schema, schemaOf, typeIn } from "./type-schema";

export function outputsSchema(): Schema {
  const { checker, type } = typeIn("config/outputs.ts", "StackOutputs");
  return {
    $schema: "http://json-schema.org/draft-07/schema#",
    title: "The outputs of a cluster-addons stack",
    description: "A later release may add keys, but changes none while schemaVersion is 1.",
    ...schemaOf(checker, type, { text: { type: "string" }, open: true }),
  };
}
