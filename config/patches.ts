import * as z from "zod";
import { Failure } from "../errors/failure";
import { type Fields, isFields } from "../kube/fields";
import { readYaml } from "../kube/yaml";
import { matching, section, shortName } from "./values";

/** A map may be given as YAML text, because Pulumi's config turns a null in a map into empty text but leaves text as it is. */
export const yamlMap = z.string().transform((text, context): Fields => {
  try {
    const [first, second] = readYaml(text, "line");
    if (isFields(first?.value) && !second) return first.value;
    context.addIssue("give one YAML map");
  } catch (error) {
    if (!(error instanceof Failure)) throw error;
    context.addIssue(`correct it: ${error.message.replace("line:", "line ")}`);
  }
  return z.NEVER;
});

const PATCH_FIX =
  "give the fields to merge, as a map or as YAML text; a JSON Patch, with op and path, is not supported";

export const patchSchema = section({
  target: section({
    kind: matching(/^[A-Za-z][A-Za-z0-9]*$/, "give a kind, such as Deployment"),
    name: matching(/\S/, "give the object's name, or leave it out to patch all of this kind").optional(),
    namespace: shortName.optional(),
  }),
  patch: z.union([yamlMap, z.custom<Fields>(isFields, PATCH_FIX)], PATCH_FIX),
});

export type Patch = z.output<typeof patchSchema>;
