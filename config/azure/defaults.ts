import { DEFAULT } from "../../edges/names";
import { type Fields, fieldsAt, isFields, listAt, mergeAt, textAt, valueAt } from "../../kube/fields";
import { defaultAksPool } from "../cluster";
import { cloudappHost } from "./cloudapp";
import { dnsLabelSchema } from "./sections";

/** Fills in the defaults that follow from Azure settings, before the settings are checked. A resource group or a subscription never gets a default here. */
export function withAzureDefaults(settings: unknown, region: string): unknown {
  return isFields(settings) ? withCloudappHosts(withSystemPool(settings), region) : settings;
}

function withSystemPool(settings: Fields): Fields {
  const placement = valueAt(settings, "placement") ?? {};
  if (valueAt(settings, "cluster", "aks") === undefined || !isFields(placement)) return settings;
  return mergeAt(settings, ["placement"], { pool: placement.pool ?? defaultAksPool(settings) });
}

function withCloudappHosts(settings: Fields, region: string): Fields {
  const paths = [["https"], ...Object.keys(fieldsAt(settings, "sites")).map((name) => ["sites", name])];
  return paths.reduce((all, path) => withCloudappHost(all, path, region), settings);
}

/** A site's default host is the name of its first edge's label. */
function withCloudappHost(settings: Fields, path: readonly string[], region: string): Fields {
  const site = valueAt(settings, ...path);
  const edge = textAt(site, "edges", 0) ?? DEFAULT;
  const label = textAt(settings, ...(edge === DEFAULT ? ["edge"] : ["edges", edge]), "dnsLabel");
  if (label === undefined || !isFields(site)) return settings;
  // A bad label is reported once, and not again as a bad host.
  const host = cloudappHost(dnsLabelSchema.safeParse(label).data ?? "label", region);
  const routes = listAt(site, "routes").map((route) =>
    isFields(route) ? { ...route, host: route.host ?? host } : route,
  );
  return mergeAt(settings, path, { hosts: site.hosts ?? [host], ...(routes.length > 0 ? { routes } : {}) });
}
