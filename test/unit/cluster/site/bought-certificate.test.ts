import { createPrivateKey } from "node:crypto";
import { expect, test } from "vitest";
import { judgeBought } from "../../../../cluster/site/bought-certificate";
import { issue } from "../../fixtures/certificates";
import { failureOf } from "../../fixtures/failures";
import { preflightOf } from "../../fixtures/preflight";

const HOST = "pay.example.test";
const root = issue("root", ["root.test"], { daysLeft: 900 });
const middle = issue("middle", ["middle.test"], { ca: root, daysLeft: 400 });
const leaf = issue("pay", [HOST, "*.cdn.example.test"], { ca: middle, daysLeft: 40.5 });
const CHAIN = leaf.cert + middle.cert;
const base64 = (text) => Buffer.from(text).toString("base64");
const judge = (crt, key, hosts = [HOST]) =>
  judgeBought({ data: { "tls.crt": base64(crt), "tls.key": base64(key) } }, hosts, Date.now());

test.each([
  ["as it is", (pem) => pem],
  ["with a byte order mark and CRLF", (pem) => `\ufeff${pem.replaceAll("\n", "\r\n")}`],
  ["folded into one line", (pem) => pem.replaceAll("\n", " ")],
  ["in base64", base64],
])("a sound certificate %s is served as plain PEM", (_, saved) => {
  const data = { "tls.crt": base64(CHAIN), "tls.key": base64(leaf.key) };
  expect(judge(saved(CHAIN), saved(leaf.key), [HOST, "*.cdn.example.test", "a.cdn.example.test"]).value).toEqual({
    data,
    daysLeft: 40,
  });
});

const expired = issue("old", [HOST], { ca: middle, daysLeft: -1 });
const locked = createPrivateKey(leaf.key).export({
  type: "pkcs8",
  format: "pem",
  cipher: "aes-128-cbc",
  passphrase: "secret",
});

test.each([
  ["another's key", CHAIN, expired.key, [HOST], "the key is not that of the certificate"],
  ["a key with a passphrase", CHAIN, locked, [HOST], "has a passphrase"],
  ["the parts swapped", leaf.key, CHAIN, [HOST], "not a chain of PEM certificates"],
  ["the intermediate first", middle.cert + leaf.cert, leaf.key, [HOST], "out of order: CN=middle, CN=pay"],
  ["the root before the intermediate", leaf.cert + root.cert + middle.cert, leaf.key, [HOST], "out of order"],
  ["another name", CHAIN, leaf.key, [HOST, "shop.example.test"], "and not for shop.example.test"],
  ["a wildcard that it lacks", CHAIN, leaf.key, ["*.example.test"], "and not for *.example.test"],
  ["its time over", expired.cert, expired.key, [HOST], "CN=old expired on"],
])("one with %s fails", (_, crt, key, hosts, detail) => {
  expect(judge(crt, key, hosts)).toMatchObject({ state: "failed", detail: expect.stringContaining(detail) });
});

test.each([
  [{ crt: CHAIN, key: expired.key }, "sites.pay.certificate cannot be served: the key is not"],
  [{ secret: "payments/ev" }, "names Secret payments/ev, which does not exist"],
])("the preflight refuses a bad one, case %#", async (certificate, problem) => {
  expect((await failureOf(preflightOf({ sites: { pay: { hosts: [HOST], certificate } } }))).message).toContain(problem);
});
