import { expect, test } from "vitest";
import { parseSettings } from "../../../config/settings";

const refusalOf = (hosts, routes) => () =>
  parseSettings({ cluster: { context: "a" }, https: { acme: { server: "staging" }, hosts, routes } });
const many = Array.from({ length: 20_000 }, (_, at) => `h${at}.shop.org`);

test("20,000 hosts are refused with the limit", () => {
  expect(refusalOf(many)).toThrow(/^1 setting is wrong.*Fix: list from 1 to 100 hosts$/s);
});

test("a refusal lists the first hundred of its problems", () => {
  const routes = many.slice(0, 300).map((host) => ({ host, redirectTo: "shop.org" }));
  expect(refusalOf(["shop.org"], routes)).toThrow(/routes\[99\]\.host.*\n.*\n {2}and 200 more$/);
});
