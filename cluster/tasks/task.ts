/** What a Command resource asks of the runner. It is stored in the state, so it holds no credential. */
import * as z from "zod";
import { patchSchema } from "../../config/patches";
import { edgeTargetSchema } from "../../edges/descriptor";
import { refSchema } from "../../kube/object";
import { sourceSchema } from "../../sources/source";
import { proofSchema } from "../site/proof";
import { siteSchema } from "../site/visits";
import { objectsTaskSchema } from "./await-objects";

const taskSchema = z.discriminatedUnion("do", [
  z.object({
    do: z.literal("apply-crds"),
    source: sourceSchema,
    digest: z.string(),
    crds: z.array(z.string()),
    patches: z.array(patchSchema).optional(),
    adopt: z.boolean().optional(),
  }),
  objectsTaskSchema,
  z.object({ do: z.literal("await-address"), edge: edgeTargetSchema, hosts: z.array(z.string()), probe: z.boolean() }),
  z.object({ do: z.literal("await-issuer"), issuer: refSchema }),
  z.object({ do: z.literal("pass-gate"), site: siteSchema, issuer: refSchema, certificate: refSchema }),
  z.object({ do: z.literal("issue-certificate"), site: siteSchema, issuer: refSchema, certificate: refSchema }),
  z.object({ do: z.literal("prove-https"), proof: proofSchema }),
  z.object({ do: z.literal("clear-jobs"), jobs: z.array(refSchema) }),
  z.object({ do: z.literal("copy-certificate"), from: refSchema, to: refSchema, issuer: refSchema }),
  z.object({
    do: z.literal("claim"),
    stack: z.string(),
    component: z.string(),
    succeeds: z.array(z.string()),
    parts: z.array(z.object({ name: z.string(), firstObject: refSchema })),
  }),
  z.object({ do: z.literal("require-cluster"), clusterId: z.string() }),
  z.object({ do: z.literal("report-drift"), problems: z.array(z.string()) }),
  // Teardown runs these from the state, so every later release must go on reading them.
  z.object({
    do: z.literal("guard-deletion"),
    clusterId: z.string(),
    stack: z.string(),
    objects: z.array(refSchema),
    kept: z.array(refSchema),
    unchecked: z.array(z.string()).optional(),
  }),
  z.object({ do: z.literal("release-claims"), stack: z.string(), component: z.string() }),
  z.object({ do: z.literal("await-challenges"), certificate: refSchema }),
  z.object({ do: z.literal("release-class"), gatewayClass: refSchema }),
  z.object({ do: z.literal("await-release"), edge: edgeTargetSchema }),
  z.object({
    do: z.literal("drop-finalizers"),
    domain: z.string(),
    kinds: z.array(refSchema.pick({ apiVersion: true, kind: true })),
  }),
]);

export const assignmentSchema = z.object({ context: z.string(), timeoutSeconds: z.number(), task: taskSchema });

export type Task = z.output<typeof taskSchema>;
export type Assignment = z.output<typeof assignmentSchema>;
