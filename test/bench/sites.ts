// From a cold cluster to verified HTTPS on 10 sites and on 100, as users run it: with the preview and checkpoints.

import { visitSite } from "../demo/visitor";
import type { Sandbox } from "../sandbox";
import { type Figures, medians, onFreshSandbox, rounded, secondsOf, UNCHANGED } from "./measure";
import { hostsNumbering, siteSettings } from "./settings";

async function serve(sandbox: Sandbox, count: number): Promise<Figures> {
  const hosts = hostsNumbering(count);
  const { https: all, ...rest } = siteSettings(sandbox, hosts);
  const [https, ...others] = all.routes.map((route) => ({ hosts: [route.host], routes: [route] }));
  const sites = Object.fromEntries(others.map((site, index) => [`site-${index + 2}`, site]));
  const stack = await sandbox.stack("sites", { ...rest, https: { ...all, ...https }, sites });
  const seconds = await secondsOf(stack.up());
  await visitSite(hosts, sandbox.acme.root);
  const failedValidations = sandbox.acme.validations().filter(({ ok }) => !ok).length;
  if (failedValidations > 0) throw new Error(`${failedValidations} validations failed.`);
  const noChange = await secondsOf(stack.up(), UNCHANGED);
  return { seconds, failedValidations, noChange, state: stack.stateBytes() };
}

export async function sites(runs: number) {
  const sides = await medians(runs, {
    "10 sites": () => onFreshSandbox({ https: true }, (sandbox) => serve(sandbox, 10)),
    "100 sites": () => onFreshSandbox({ https: true }, (sandbox) => serve(sandbox, 100)),
  });
  return { sides, ratios: { sitesTime: rounded(sides["100 sites"].seconds / sides["10 sites"].seconds) } };
}
