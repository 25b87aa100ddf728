import * as z from "zod";
import type { FieldPath } from "../kube/paths";
import { matching, section } from "./values";

const PATH_FIX =
  "give the path of the map that takes tolerations, such as spec or spec.nodeSets[0].podTemplate.spec, or false for none";

const path = matching(/^spec(\.[-\w]+|\[\d{1,4}\])*$/, PATH_FIX).transform(
  (text): FieldPath => text.split(/\.|(?=\[)/).map((step) => (step.startsWith("[") ? Number(step.slice(1, -1)) : step)),
);

export const podsOfSchema = section({
  kind: matching(/^[A-Za-z][A-Za-z0-9]*(\.[-a-z0-9]+)*$/, "give a custom resource's kind, such as Prometheus"),
  name: matching(/\S/, "give the resource's name, or leave it out for all of this kind").optional(),
  at: z.union([z.literal(false), path], PATH_FIX),
});

export type PodsOf = z.output<typeof podsOfSchema>;
