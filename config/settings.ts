import type * as z from "zod";
import { certManager } from "../addons/cert-manager";
import { BUILT_INS } from "../addons/table";
import { DEFAULT } from "../edges/names";
import { type AddonModes, addonProblems, addonsSchema, isExisting } from "./addons";
import { UNKNOWN_REGION } from "./azure/cloudapp";
import { withAzureDefaults } from "./azure/defaults";
import { grantSchema } from "./azure/grants";
import { azureProblems } from "./azure/rules";
import { identitiesSchema, tagsSchema } from "./azure/sections";
import { azureAnnotations } from "./azure/service-annotations";
import { clusterProblems, clusterSchema } from "./cluster";
import { type Draft, isGiven, parseWithDraft } from "./draft";
import { type EdgeChoice, type EdgeSettings, edgeKindOf, edgeProblems, edgeSchema } from "./edge";
import { edgeNamesOf, edgesIn, entryName, sitesIn } from "./entries";
import { httpsSchema } from "./https";
import { placementSchema } from "./placement";
import { badSettings, type Problem } from "./problems";
import { siteProblems } from "./site-rules";
import { flag, listOf, mapOf, matching, seconds, section } from "./values";

const settingsSchema = section({
  cluster: clusterSchema,
  kubeconfig: matching(/\bclusters\b/, "give a kubeconfig's contents, not its path").optional(),
  placement: placementSchema.prefault({}),
  addons: addonsSchema.default({}),
  edge: edgeSchema.optional(),
  edges: mapOf(entryName, edgeSchema).default({}),
  https: httpsSchema.optional(),
  sites: mapOf(entryName, httpsSchema).default({}),
  abandonEdges: listOf(entryName).default([]),
  identities: identitiesSchema.default({}),
  grants: listOf(grantSchema).default([]),
  tags: tagsSchema.default({}),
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

/** The settings as the rules that span several keys see them. */
export type SettingsDraft = NonNullable<Draft<SettingsInput>>;

/** The part of the settings that decides which add-ons are needed. Checked settings and drafts both fit. */
interface AddonDemands {
  readonly addons?: AddonModes;
  readonly edge?: EdgeChoice;
  readonly edges?: Draft<Record<string, EdgeChoice>>;
  readonly https?: SiteDemands;
  readonly sites?: Readonly<Record<string, SiteDemands | undefined>> | null;
}

type SiteDemands = { readonly certificate?: unknown; readonly edges?: Draft<string[]> } | null;

/** The add-ons that are installed without being listed. */
export function neededAddons(settings: AddonDemands): string[] {
  const { addons } = settings;
  const kinds = new Map(edgesIn(settings).map((edge) => [edge.name, edgeKindOf(edge.settings)]));
  // An Ingress's canary is a pod of cert-manager's, also for a bought certificate.
  const needsCertManager = sitesIn(settings).some(
    ({ settings: site }) =>
      !isGiven(site?.certificate) || edgeNamesOf(site).some((name) => kinds.get(name)?.solvesThrough === "ingress"),
  );
  const installed = [...BUILT_INS.values()].filter(({ name }) => addons?.[name] && !isExisting(addons, name));
  return [
    ...new Set([
      ...[...kinds.values()].flatMap((kind) => kind?.addon?.name ?? []),
      ...(needsCertManager ? [certManager.name] : []),
      ...installed.flatMap(({ requires }) => requires),
    ]),
  ];
}

/** Throws one Failure that lists every bad setting. `region` is the AKS cluster's, once that is known. */
export function parseSettings(given: unknown, region = UNKNOWN_REGION): Settings {
  const input = withAzureDefaults(given, region);
  const { value, problems, draft } = parseWithDraft(settingsSchema, input);
  const all = [...problems, ...(draft ? problemsAcrossKeys(draft, region) : [])];
  if (!value || all.length > 0) throw badSettings(all, input);
  return withAzureAnnotations(value);
}

/** These rules are not refinements of the schema, because zod skips a refinement once any field is bad. */
function problemsAcrossKeys(draft: SettingsDraft, region: string): Problem[] {
  return [
    ...clusterProblems(draft),
    ...addonProblems(draft, neededAddons(draft)),
    ...edgeProblems(draft),
    ...siteProblems(draft),
    ...azureProblems(draft, region),
  ];
}

function withAzureAnnotations(settings: Settings): Settings {
  const { aks } = settings.cluster;
  if (!aks) return settings;
  const annotated = (name: string, edge: EdgeSettings): EdgeSettings => ({
    ...edge,
    serviceAnnotations: { ...edge.serviceAnnotations, ...azureAnnotations(aks, name, edge) },
  });
  const edges = Object.fromEntries(Object.entries(settings.edges).map(([name, edge]) => [name, annotated(name, edge)]));
  return { ...settings, edge: settings.edge && annotated(DEFAULT, settings.edge), edges };
}
