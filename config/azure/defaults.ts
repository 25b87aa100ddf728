import { type Fields, isFields, listAt, mergeAt, textAt, valueAt } from "../../kube/fields";
import { defaultAksPool } from "../cluster";
import { cloudappHost } from "./cloudapp";
import { dnsLabelSchema } from "./sections";

/** Fills in the defaults that follow from Azure settings, before the settings are checked. A resource group or a subscription never gets a default here. */
export function withAzureDefaults(settings: unknown, region: string): unknown {
  return isFields(settings) ? withCloudappHost(withSystemPool(settings), region) : settings;
}

function withSystemPool(settings: Fields): Fields {
  const placement = valueAt(settings, "placement") ?? {};
  if (valueAt(settings, "cluster", "aks") === undefined || !isFields(placement)) return settings;
  return mergeAt(settings, ["placement"], { pool: placement.pool ?? defaultAksPool(settings) });
}

function withCloudappHost(settings: Fields, region: string): Fields {
  const { https } = settings;
  const label = textAt(settings, "edge", "dnsLabel");
  if (label === undefined || !isFields(https)) return settings;
  // A bad label is reported once, and not again as a bad host.
  const host = cloudappHost(dnsLabelSchema.safeParse(label).data ?? "label", region);
  const routes = listAt(https, "routes").map((route) =>
    isFields(route) ? { ...route, host: route.host ?? host } : route,
  );
  return mergeAt(settings, ["https"], { hosts: https.hosts ?? [host], ...(routes.length > 0 ? { routes } : {}) });
}
