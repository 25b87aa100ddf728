import type * as z from "zod";
import { certManager } from "../addons/cert-manager";
import { BUILT_INS } from "../addons/table";
import { valueAt } from "../kube/fields";
import { addonProblems, addonsSchema } from "./addons";
import { UNKNOWN_REGION } from "./azure/cloudapp";
import { withAzureDefaults } from "./azure/defaults";
import { grantSchema } from "./azure/grants";
import { azureProblems } from "./azure/rules";
import { identitiesSchema } from "./azure/sections";
import { azureAnnotations } from "./azure/service-annotations";
import { clusterProblems, clusterSchema } from "./cluster";
import { edgeKindOf, edgeProblems, edgeSchema } from "./edge";
import { httpsProblems, httpsSchema } from "./https";
import { placementSchema } from "./placement";
import { badSettings, problemsOf } from "./problems";
import { flag, listOf, matching, seconds, section } from "./values";

const settingsSchema = section({
  cluster: clusterSchema,
  kubeconfig: matching(/\bclusters\b/, "give a kubeconfig's contents, not its path").optional(),
  placement: placementSchema.prefault({}),
  addons: addonsSchema.default({}),
  edge: edgeSchema.optional(),
  https: httpsSchema.optional(),
  identities: identitiesSchema.default({}),
  grants: listOf(grantSchema).default([]),
  imageRegistry: matching(
    /^([-a-z0-9]+(\.[-a-z0-9]+)+|localhost|[-a-z0-9]+(?=:))(:\d+)?(\/[-._a-z0-9]+)*\/?$/,
    "give a registry's host in lower case, such as acrprod.azurecr.io, with no https:// before it; a path may follow",
  )
    .transform((registry) => registry.replace(/\/$/, ""))
    .optional(),
  adopt: matching(/^[-.\w]+\/[-.\w]+$/, "name the stack whose objects to take over, as project/stack").optional(),
  preflight: flag.default(true),
  timeoutSeconds: seconds.default(600),
});

export const SETTING_NAMES: readonly string[] = Object.keys(settingsSchema.shape);

/** The settings as users write them. */
export type SettingsInput = z.input<typeof settingsSchema>;
/** The settings once checked, with their defaults. */
export type Settings = z.output<typeof settingsSchema>;

/** The add-ons that are installed without being listed. Works on checked and unchecked settings alike. */
export function neededAddons(settings: unknown): string[] {
  const https = valueAt(settings, "https") !== undefined;
  const edge = valueAt(settings, "edge");
  const kind = https || edge !== undefined ? edgeKindOf(edge) : undefined;
  const required = [...BUILT_INS.values()].flatMap(({ name, requires }) => {
    const entry = valueAt(settings, "addons", name);
    return entry && valueAt(entry, "existing") !== true ? requires : [];
  });
  return [...new Set([...(kind?.addon ? [kind.addon.name] : []), ...(https ? [certManager.name] : []), ...required])];
}

/** Throws one Failure that lists every bad setting. `region` is the AKS cluster's, once that is known. */
export function parseSettings(given: unknown, region = UNKNOWN_REGION): Settings {
  const input = withAzureDefaults(given, region);
  const parsed = settingsSchema.safeParse(input);
  // The rules across keys read the raw input, because zod skips refinements once any field is bad.
  const problems = [
    ...problemsOf(parsed.error?.issues ?? []),
    ...clusterProblems(input),
    ...addonProblems(input, neededAddons(input)),
    ...edgeProblems(input),
    ...httpsProblems(input),
    ...azureProblems(input, region),
  ];
  if (!parsed.success || problems.length > 0) throw badSettings(problems, input);
  return withAzureAnnotations(parsed.data);
}

function withAzureAnnotations(settings: Settings): Settings {
  const { cluster, edge } = settings;
  if (!cluster.aks || !edge) return settings;
  const serviceAnnotations = { ...edge.serviceAnnotations, ...azureAnnotations(cluster.aks, edge) };
  return { ...settings, edge: { ...edge, serviceAnnotations } };
}
