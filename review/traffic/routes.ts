/** The hosts and paths that a route served, and that nothing in the preview serves afterwards. */

import { CANARY_PATH } from "../../edges/canary";
import { listAt, textsAt } from "../../kube/fields";
import { groupBy } from "../../kube/grouping";
import type { Change } from "../changes";
import { code, codeList } from "../markdown";
import { PULUMI_SECRET } from "../secrets";
import { type Parent, ROUTE_KINDS, type Served } from "./route-kinds";

interface RouteChange {
  readonly change: Change;
  readonly before: readonly Served[];
  readonly after: readonly Served[];
}

/** Reviews name every lost host and path, up to this many for one route. */
const MOST_NAMED = 20;

export function lostRoutes(changes: readonly Change[]): string[] {
  const routes = changes.flatMap((change): RouteChange[] => {
    const read = ROUTE_KINDS.get(change.type);
    if (!read) return [];
    // Only our own checks request the canary's path, so losing it loses no traffic.
    const [before = [], after = []] = [change.before, change.after].map((inputs) =>
      inputs.spec === undefined ? [] : read(inputs).filter(({ path }) => path !== CANARY_PATH),
    );
    return [{ change, before, after }];
  });
  const staying = byHost(routes.flatMap(({ after }) => after.map((served) => ({ served }))));
  const gained = byHost(routes.flatMap((route) => gainedBy(route).map((served) => ({ route, served }))));
  const secured = byHost(routes.flatMap(({ change }) => securedBy(change.after).map((host) => ({ served: { host } }))));
  const isSecured = (host: string): boolean => secured({ host }).some(({ served }) => hostCovers(served.host, host));
  return routes.flatMap((route) => {
    const lost = route.before
      .filter((was) => !route.after.some((is) => onSameParent(is.parent, was.parent) && covers(is, was)))
      .filter((was) => !staying(was).some(({ served: is }) => isOn(is.parent, was.parent) && covers(is, was)))
      // Another route may take the path over, even on another parent. But a redirect there is only the one from HTTP to
      // HTTPS, and does not replace a backend.
      .filter(
        (was) =>
          !gained(was).some(
            (is) => is.route !== route && covers(is.served, was) && (is.served.backends || !was.backends),
          ),
      );
    return [...lossLines(route, lost), ...lostTls(route, isSecured)];
  });
}

type OnHost = Pick<Served, "host">;

/** Finds those that may cover a host: the ones for that host, and all wildcards. */
function byHost<T extends { readonly served: OnHost }>(all: readonly T[]): (was: OnHost) => T[] {
  const groups = groupBy(all, ({ served }) => (served.host.startsWith("*") ? "*" : served.host));
  return ({ host }) => [...(groups.get(host) ?? []), ...(groups.get("*") ?? [])];
}

function gainedBy({ before, after }: RouteChange): Served[] {
  const had = new Set(before.map((served) => JSON.stringify({ ...served, backends: "" })));
  return after.filter((served) => !had.has(JSON.stringify({ ...served, backends: "" })));
}

function isOn(is: Parent, was: Parent): boolean {
  const fits = <T>(now: T | undefined, earlier: T | undefined): boolean => now === undefined || now === earlier;
  return is.name === was.name && fits(is.section, was.section) && fits(is.port, was.port);
}

/** An Ingress that named no class was on the default one, which is most likely the one that it names now. */
function onSameParent(is: Parent, was: Parent): boolean {
  return was.name === "" || isOn(is, was);
}

/**
 * Whether `is` serves what `was` did. The same host and path count with any backend; a wider match only with the same
 * backends.
 */
function covers(is: Served, was: Served): boolean {
  if (!hostCovers(is.host, was.host) || (is.conditions !== "" && is.conditions !== was.conditions)) return false;
  const [now, earlier] = [is.path.replace(/\/$/, ""), was.path.replace(/\/$/, "")];
  const samePath = is.match === "prefix" ? now === earlier : is.match === was.match && is.path === was.path;
  if (samePath && is.host === was.host && is.conditions === was.conditions) return true;
  return (samePath || (is.match === "prefix" && earlier.startsWith(`${now}/`))) && is.backends === was.backends;
}

/** As the Gateway API reads a wildcard: it stands for one label or more. */
export function hostCovers(wider: string, host: string): boolean {
  return wider === host || (wider.startsWith("*") && host.endsWith(wider.slice(1)));
}

function lossLines({ change, after }: RouteChange, lost: readonly Served[]): string[] {
  if (lost.length === 0) return [];
  const addresses = [...new Set(lost.map(addressOf))];
  // If the route still has the host and path, then it has left a parent, so the message names that parent.
  const left = lost.filter((was) => after.some((is) => covers(is, was))).map(({ parent }) => parentName(parent));
  const on = left.length > 0 ? ` on ${codeList([...new Set(left)], 5)}` : "";
  const verb = change.action === "delete" ? "removed" : "changed";
  return [`**Route ${verb}:** ${code(change.label)} no longer serves ${codeList(addresses, MOST_NAMED)}${on}`];
}

/** The conditions are left out, because a header that a request must have is often an API key. */
function addressOf({ host, path }: Served): string {
  const shown = (text: string): string => (text === PULUMI_SECRET ? "(hidden)" : text);
  return `${shown(host)}${path === PULUMI_SECRET ? "/" : ""}${shown(path)}`;
}

function parentName({ name, section, port }: Parent): string {
  return [name, section && `listener ${section}`, port && `port ${port}`].filter(Boolean).join(", ");
}

function securedBy(ingress: unknown): string[] {
  return listAt(ingress, "spec", "tls").flatMap((tls) => textsAt(tls, "hosts"));
}

/** A host that an Ingress still routes, but no longer has a certificate for. */
function lostTls({ change, after }: RouteChange, isSecured: (host: string) => boolean): string[] {
  const lost = securedBy(change.before).filter(
    (host) => !isSecured(host) && after.some((served) => hostCovers(host, served.host)),
  );
  return lost.length > 0 ? [`**HTTPS removed:** ${codeList(lost, MOST_NAMED)} from ${code(change.label)}`] : [];
}
