/** A bought certificate that clients would reject is refused before it replaces one that works. */
import { holdsStandIn } from "../../config/output-values";
import { isCustom } from "../../kube/kinds";
import { identityOf, type KubeObject, nameOf } from "../../kube/object";
import type { SitePlan } from "../../plan/site/site-plan";
import type { ClusterReader } from "../api/client";
import { judgeBought } from "../site/bought-certificate";
import { type Findings, merged } from "./findings";

/** `objects` are those of the add-ons. */
export async function inspectBought(
  client: ClusterReader,
  sites: readonly SitePlan[],
  objects: readonly KubeObject[],
): Promise<Findings> {
  const inspect = async ({ part, boughtFrom: source, support, settings }: SitePlan): Promise<Findings> => {
    if (!source) return { refusals: [], warnings: [] };
    const given = support.find((object) => identityOf(object) === identityOf(source));
    // The update, which knows the Output, judges it.
    if (given && holdsStandIn(JSON.stringify(given))) return { refusals: [], warnings: [] };
    // An add-on may write it, as external-secrets does. The site's check then judges it.
    const mayChange = objects.some((object) => identityOf(object) === identityOf(source));
    const secret = given ?? (mayChange ? undefined : await client.get(source));
    const setting = `${part}.certificate`;
    if (secret) {
      const verdict = judgeBought(secret, settings.hosts, await client.serverTime());
      const refusals =
        verdict.state === "ready" ? [] : [`${setting} cannot be served: ${verdict.detail}.\nFix: ${verdict.remedy}`];
      return { refusals, warnings: [] };
    }
    const missing = `${setting} names ${nameOf(source)}, which does not exist`;
    const mayCome = objects.some((object) => object.metadata.namespace === source.namespace && isCustom(object));
    if (mayChange || mayCome)
      return { refusals: [], warnings: mayChange ? [] : [`${missing} yet. The run waits for an add-on to write it.`] };
    return {
      refusals: [`${missing}.\nFix: create it with kubectl create secret tls, or give crt and key.`],
      warnings: [],
    };
  };
  return merged(await Promise.all(sites.map(inspect)));
}
