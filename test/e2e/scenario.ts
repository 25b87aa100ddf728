// What the end-to-end scenarios share.

import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, vi } from "vitest";
import { visit } from "../demo/visitor";
import { SYSTEM_NODE } from "../sandbox";

export const CLUSTER = { cluster: { context: "sandbox" }, placement: { pool: "system" } };
export const HOSTS = ["shop.test", "www.shop.test", "api.shop.test", "auth.shop.test"];
export const APP = { manifest: join(__dirname, "../demo/app.yaml"), namespace: "web" };

export function httpsFrom(acme, hosts, more = {}) {
  return {
    hosts,
    acme: { server: acme.url, caBundle: acme.caBundle },
    trustBundle: acme.root,
    routes: hosts.map((host) => ({ host, namespace: "web", service: "site", port: 80 })),
    ...more,
  };
}

export function point(sandbox, hosts, address) {
  for (const host of hosts) sandbox.dns.set(host, { a: [address] });
}

/** Writes a manifest into the stack's folder, and returns its relative path. */
export function manifestIn(stack, name, objects) {
  writeFileSync(join(stack.dir, `${name}.yaml`), objects.map((object) => JSON.stringify(object)).join("\n---\n"));
  return `./${name}.yaml`;
}

export function succeeded(result) {
  expect(result.code, result.output).toBe(0);
  return result;
}

/** Returns the final error alone, so that a progress line cannot satisfy an assertion. */
export function errorOf(result) {
  expect(result.code, result.output).not.toBe(0);
  expect(result.output).not.toMatch(/^\s+at .*:\d+:\d+/m);
  const diagnostics = result.output.slice(result.output.lastIndexOf("Diagnostics:"));
  return diagnostics.replace(/^.*Waiting for (the|HTTPS|retry|ClusterIssuer|\S+ \().*$/gm, "");
}

/** What `up` printed in its preview, and from the start of its update on. */
export function phasesOf(output) {
  const start = /^Updating \(/m.exec(output)?.index ?? output.length;
  return { preview: output.slice(0, start), update: output.slice(start) };
}

/** Starts `pulumi up`, and lets the test act on what it prints once the preview is over. */
export function startUp(stack, { args = [], ...options } = {}) {
  let output = "";
  let ended = false;
  const done = stack.up(args, { ...options, onOutput: (text) => (output += text) }).finally(() => (ended = true));
  async function says(pattern) {
    await vi.waitUntil(() => ended || pattern.test(phasesOf(output).update), { timeout: 240_000 });
    expect(phasesOf(output).update, output).toMatch(pattern);
  }
  return { done, says, hasEnded: () => ended };
}

export async function expectSite(hosts, root) {
  for (const host of hosts) {
    const reply = await visit(`https://${host}/hello`, root);
    expect(reply.status).toBe(200);
    expect(JSON.parse(reply.body)).toMatchObject({ host, path: "/hello" });
  }
}

export async function expectRedirects(hosts) {
  for (const host of hosts) {
    const { status, location } = await visit(`http://${host}/hello`);
    expect([301, 308]).toContain(status);
    expect(new URL(location).href).toBe(`https://${host}/hello`);
  }
}

/** Every pod that ever ran was on the system node, and there were pods of each of these name prefixes. */
export function expectOnSystemNode(sandbox, prefixes) {
  const pods = sandbox.kubelet.placements();
  expect(pods.filter(({ node }) => node !== SYSTEM_NODE)).toEqual([]);
  for (const prefix of prefixes)
    expect(pods.map(({ name }) => name)).toContainEqual(expect.stringMatching(`^${prefix}`));
}

export function failedValidations(acme) {
  return acme.validations().filter(({ ok }) => !ok);
}

/** An `up` that previews no change, changes nothing and runs no check. */
export async function expectQuiet(stack) {
  const { output } = succeeded(await stack.up(["--refresh"]));
  const { preview, update } = phasesOf(output);
  expect(preview).toMatch(/Resources:\s+\d+ unchanged$/m);
  expect(update).toMatch(/Resources:\s+\d+ unchanged\s+Duration/);
  expect(output).not.toMatch(/Command \S+ creat|\(after [\d.]+ s\)/);
}

/** Figures are reported, never asserted. */
export function figure(what, value) {
  console.log(`figure: ${what}: ${value}`);
}
