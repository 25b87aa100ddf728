// A platform's life. Each step is the whole platform as it should be afterwards, and the hooks that run on the way.

import { CLUSTER } from "../../bench/settings";
import type { Sandbox, Settings } from "../../sandbox";
import { HOSTS } from "../faults";
import { writeChart } from "./chart";

export interface Step {
  name: string;
  /** Each chart's version. */
  charts: Record<string, string>;
  sites: number;
  /** `default` is ingress-nginx, and `next` is Envoy Gateway. */
  edges: ("default" | "next")[];
  /** By release. */
  hooks: Record<string, "install" | "upgrade" | "delete">;
}

const SITES = [HOSTS.slice(0, 2), ...HOSTS.slice(2).map((host) => [host])];
const [FIRST, SECOND] = ["1.0.0", "2.0.0"];
const UPGRADED = { shop: SECOND, blog: FIRST };

export const STEPS: Step[] = [
  {
    name: "install",
    charts: { shop: FIRST, blog: FIRST },
    sites: 2,
    edges: ["default"],
    hooks: { shop: "install", blog: "install" },
  },
  { name: "upgrade", charts: UPGRADED, sites: 2, edges: ["default"], hooks: { shop: "upgrade" } },
  { name: "add a site", charts: UPGRADED, sites: 3, edges: ["default"], hooks: {} },
  { name: "open the new edge", charts: UPGRADED, sites: 3, edges: ["default", "next"], hooks: {} },
  { name: "close the old edge", charts: UPGRADED, sites: 3, edges: ["next"], hooks: {} },
  { name: "remove an add-on", charts: { shop: SECOND }, sites: 3, edges: ["next"], hooks: { blog: "delete" } },
  { name: "destroy", charts: {}, sites: 0, edges: [], hooks: { shop: "delete" } },
];

export const isDestroy = (step: Step) => step === STEPS.at(-1);

export const hostsOf = ({ sites }: Step) => SITES.slice(0, sites).flat();

/** Also writes the charts into the project. */
export function settingsOf({ charts, sites, edges }: Step, { acme }: Sandbox, project: string): Settings {
  const [https, ...others] = SITES.slice(0, sites).map((hosts) => ({
    hosts,
    edges,
    routes: hosts.map((host) => ({ host, namespace: "shop", service: "site", port: 80 })),
  }));
  const addons = Object.entries(charts).map(([name, version]) => [name, writeChart(project, name, version)]);
  return {
    ...CLUSTER,
    addons: Object.fromEntries(addons),
    ...(edges.includes("default") && { edge: { controller: "ingress-nginx" } }),
    ...(edges.includes("next") && { edges: { next: {} } }),
    https: { ...https, acme: { server: acme.url, caBundle: acme.caBundle }, trustBundle: acme.root },
    sites: Object.fromEntries(others.map((site, index) => [`site-${index + 2}`, site])),
  };
}
