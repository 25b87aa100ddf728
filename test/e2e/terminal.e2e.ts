// What a person sees of `pulumi up`: the real CLI in a pseudo-terminal of 100 by 30, read through a terminal emulator.
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { HOSTS, httpsFrom, point, succeeded } from "./scenario";
import { startWithTraefik } from "./traefik";

const BLOG = "blog.test";
const SITES = { blog: { hosts: [BLOG], routes: [{ host: BLOG, namespace: "web", service: "site", port: 80 }] } };
const NOTICE = /── \d\d:\d\d:\d\d ──/;

/** It plays a runner too, and ends when the test writes the file `seen`. */
const AWKWARD_PROGRAM = `
import { existsSync } from "node:fs";
import { setTimeout } from "node:timers/promises";
import * as pulumi from "@pulumi/pulumi";
import { toVariables } from "./cluster/tasks/variables";
import { Board } from "./cluster/wait/board";
import { showWaitsOf } from "./components/wait-display";

export = async () => {
  showWaitsOf(pulumi.output(toVariables("{}")), "");
  await setTimeout(1000);
  const board = new Board("{}", "");
  if (!board.isOpen()) return { shown: false };
  const detail = "a.test AAAA 2001:db8::1\\n<{%nonsense%}> 100%s \\u001b[2J$HOME\\nlogin with hunter2-hunter2 failed";
  board.write({ waits: [{ subject: "the pod", detail }] });
  while (!existsSync("seen")) await setTimeout(100);
  return { shown: true };
};`;

let sandbox, stack, configure, acme, address;

beforeAll(async () => {
  ({ sandbox, stack, configure, acme, address } = await startWithTraefik());
});
afterAll(() => sandbox?.stop());

/** Returns the first screen that has all of these texts. */
async function screenWith(run, texts) {
  let [screen, ended] = ["", false];
  void run.done.then(() => (ended = true));
  const missing = () => texts.filter((text) => !screen.includes(text));
  const look = () => {
    screen = run.screen();
    return ended || missing().length === 0;
  };
  await expect.poll(look, { timeout: 400_000 }).toBe(true);
  expect(missing(), screen).toEqual([]);
  return screen;
}

async function lastScreen(run, { succeeds }) {
  expect((await run.done) === 0, run.history()).toBe(succeeds);
  return run.screen();
}

/** The terminal breaks a long line anywhere. */
const unbroken = (text) => text.replace(/\s/g, "");

describe("pulumi up in a terminal", () => {
  test("shows what it waits for and the DNS records to create, and ends with the URLs", async () => {
    const hosts = [...HOSTS, BLOG];
    configure(httpsFrom(acme, HOSTS), { sites: SITES });
    const run = stack.inTerminal(["up", "--yes"]);
    const records = hosts.map((host) => ` ${host} A ${address}`);
    console.log(
      await screenWith(run, ["Waiting for the edge", "(sites.blog)", "create these DNS records", ...records]),
    );

    point(sandbox, hosts, address);
    const screen = await lastScreen(run, { succeeds: true });
    console.log(screen);
    for (const host of hosts) expect(screen).toContain(`"https://${host}`);
  });

  test("stores nothing of the display, and a second up adds no row", async () => {
    expect(stack.stateText()).not.toMatch(/──|::row\d+\$|cluster-addons-waits/);
    expect(succeeded(await stack.preview(["--expect-no-changes"])).output).toMatch(/Resources:\s+\d+ unchanged$/m);
    const run = stack.inTerminal(["up", "--yes", "--skip-preview"]);
    expect(await lastScreen(run, { succeeds: true })).toMatch(/Resources:\s+\d+ unchanged\s+Duration/);
    expect(run.history()).not.toMatch(NOTICE);
  });

  test("ends with the cause and the fix when a check fails, and the stack keeps its outputs", async () => {
    const before = await stack.outputs();
    configure(httpsFrom(acme, [...HOSTS, "new.test"]), { sites: SITES, timeoutSeconds: 15 });
    const screen = await lastScreen(stack.inTerminal(["up", "--yes", "--skip-preview"]), { succeeds: false });
    console.log(screen);
    const failure = unbroken(screen.slice(screen.indexOf("Gave up on")));
    expect(failure, screen).toContain(unbroken("new.test is not in DNS yet"));
    expect(failure, screen).toContain(unbroken("Fix: create these DNS records"));
    expect(await stack.outputs()).toEqual(before);
  });

  test("ends with the cause and the fix when the preview refuses", async () => {
    configure(httpsFrom(acme, HOSTS), { sites: SITES, cluster: { context: "sandbux" } });
    const screen = await lastScreen(stack.inTerminal(["up", "--yes"]), { succeeds: false });
    console.log(screen);
    expect(screen).toMatch(/error: .*sandbux.*Fix: /s);
  });
});

describe("the rows of a notice", () => {
  let awkward;

  beforeAll(async () => {
    awkward = await sandbox.stack("awkward", {});
    writeFileSync(join(awkward.dir, "index.ts"), AWKWARD_PROGRAM);
    await awkward.setSecret("other:password", "hunter2-hunter2");
  });

  test("keep their order, show IPv6 addresses, markup and control characters harmlessly, and no secret", async () => {
    const run = awkward.inTerminal(["up", "--yes", "--skip-preview"]);
    await screenWith(run, ["Waiting for the pod", "login with "]);
    writeFileSync(join(awkward.dir, "seen"), "");
    const screen = await lastScreen(run, { succeeds: true });
    expect([...screen.matchAll(/[├└]─ (.+?)(?: {4,}|$)/gm)].map(([, row]) => row)).toEqual([
      expect.stringMatching(NOTICE),
      "Waiting for the pod",
      "  a.test AAAA 2001:db8::1",
      "  <{ %nonsense%}> 100%s  [2J﹩HOME",
      "  login with [secret] failed",
    ]);
  });

  test.each(["--non-interactive", "--diff"])("are not added with %s, which draws no table", async (flag) => {
    await lastScreen(awkward.inTerminal(["up", "--yes", "--skip-preview", flag]), { succeeds: true });
    expect(await awkward.outputs()).toEqual({ shown: false });
  });
});
