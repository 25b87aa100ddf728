import { describe, expect, test } from "vitest";
import { passGate } from "../../../../cluster/site/gate";
import { caaFindings, lookAtGate } from "../../../../cluster/tasks/site-checks";
import { LETS_ENCRYPT } from "../../../../config/https";
import { refTo } from "../../../../kube/object";
import { failureOf } from "../../fixtures/failures";
import { ISSUER, workingSite } from "../../fixtures/site";

const HOST = "www.shop.example.test";
const WILDCARD = "*.shop.example.test";
const ACCOUNT = "https://acme-v02.api.letsencrypt.org/acme/acct/7";
const OTHER_CA = "https://ca.example.test/directory";

/** `records` are by name, each as in a zone file but with no quotes. */
function siteWith(records, { host = HOST, server = LETS_ENCRYPT.production, solver = "http01", ...options } = {}) {
  const session = workingSite({ hosts: [host], timeoutSeconds: 20, ...options });
  session.api.update(ISSUER, {
    spec: { acme: { server, solvers: [{ [solver]: {} }] } },
    status: { acme: { uri: ACCOUNT } },
  });
  for (const [name, lines] of Object.entries(records)) {
    const parse = ([, flags, tag, value]) => ({ flags: Number(flags), tag, value });
    session.network.caaRecords.set(
      name,
      lines.error ? lines : lines.map((line) => parse(/^(\d+) (\S+) (.*)/.exec(line))),
    );
  }
  const gate = () => passGate(session, session.site, refTo(ISSUER));
  return { ...session, gate, refusal: async () => (await failureOf(gate())).message };
}

const overDns = { host: WILDCARD, solver: "dns01" };

test.each([
  ["names it among others", ["0 issue other.test", "0 issue letsencrypt.org"]],
  ["ends in a semicolon, in a tag of capitals", ["0 ISSUE  letsencrypt.org ; "]],
  ["only says where to report", ["128 iodef mailto:a@example.test"]],
  ["has an unknown tag that is not critical", ["0 future x"]],
  ["forbids only wildcards", ["0 issuewild ;"]],
  [
    "names the issuer's account and method",
    [`0 issue letsencrypt.org; accounturi=${ACCOUNT}; validationmethods=dns-01,http-01`],
  ],
  [
    "names the account in its old form",
    ["0 issue letsencrypt.org; accounturi=https://acme-v01.api.letsencrypt.org/acme/reg/7"],
  ],
  [
    "has one record that fits beside one that does not",
    ["0 issue letsencrypt.org; accounturi=x", "0 issue letsencrypt.org; a=b"],
  ],
  ["permits wildcards alone, for a wildcard", ["0 issue ;", "0 issuewild letsencrypt.org"], overDns],
  ["says nothing of wildcards, for a wildcard", ["0 issue letsencrypt.org; validationmethods=dns-01"], overDns],
])("the gate passes a record set that %s", async (_, records, options = {}) => {
  const { gate, lines } = siteWith({ "example.test": records }, options);
  await gate();
  expect(lines.at(-1)).toContain("CAA records: they permit this CA");
});

test.each([
  ["names another CA", ["0 issue other.test"], 'add the DNS record example.test CAA 0 issue "letsencrypt.org"'],
  ["forbids every CA", ["0 issue ;"], 'example.test has CAA 0 issue ";"'],
  ["spells Let's Encrypt with capitals", ["0 issue LetsEncrypt.org"], "no issue record names letsencrypt.org"],
  ["permits wildcards alone", ["0 issue ;", "0 issuewild letsencrypt.org"], "no issue record names"],
  ["has an unknown critical tag", ["0 issue letsencrypt.org", "128 future x"], "the tag future is marked critical"],
  ["has the bit that is mistaken for critical", ["1 future x"], "set its flags to 0"],
  ["is for another account", [`0 issue letsencrypt.org; accounturi=${ACCOUNT}1`], `the issuer's, which is ${ACCOUNT}.`],
  ["is for another method", ["0 issue letsencrypt.org; validationmethods=dns-01"], "not allow validation by http-01"],
  ["repeats a parameter", [`0 issue letsencrypt.org; accounturi=${ACCOUNT}; accounturi=${ACCOUNT}`], "repeats"],
  ["is malformed", ["0 issue letsencrypt.org; http-01"], "not written as name=value"],
  ["forbids a wildcard", ["0 issue letsencrypt.org", "0 issuewild ;"], 'CAA 0 issuewild "letsencrypt.org"', overDns],
  ["names another CA, for DNS-01", ["0 issue other.test"], "CAA forbids", { solver: "dns01" }],
  ["names another CA, where the edge is not probed", ["0 issue other.test"], "CAA forbids", { probe: false }],
])("the gate fails at once on a record set that %s", async (_, records, words, options = {}) => {
  const message = await siteWith({ "example.test": records }, options).refusal();
  expect(message).toMatch(/^the check of CAA records failed after/);
  expect(message).toContain(words);
});

test("the nearest name with any record decides, whatever is above it", async () => {
  await siteWith({ "shop.example.test": ["0 iodef mailto:a@example.test"], "example.test": ["0 issue ;"] }).gate();
  const below = siteWith({ [HOST]: ["0 issue ;"], "example.test": ["0 issue letsencrypt.org"] });
  expect(await below.refusal()).toContain(`${HOST} has CAA`);
});

test("a host that is not in DNS is waited for first, since its alias may bring other records", async () => {
  const { network, refusal } = siteWith({ "example.test": ["0 issue ;"] });
  network.dns.clear();
  expect(await refusal()).toContain("is not in DNS yet");
});

describe("another CA", () => {
  function withDirectory(document) {
    const session = siteWith({ "example.test": ["0 issue CA.example.test"] }, { server: OTHER_CA });
    if (document) session.network.directories.set(OTHER_CA, document);
    return session;
  }

  test("is known by any of its directory's caaIdentities", async () => {
    await withDirectory({ meta: { caaIdentities: ["old.test", "ca.example.test"] } }).gate();
    expect(await withDirectory({ meta: { caaIdentities: ["a.test", "b.test"] } }).refusal()).toContain(
      "a.test or b.test",
    );
  });

  test.each([
    ["lists none", { meta: {} }, "skipped, because the CA's directory lists no caaIdentities"],
    ["cannot be read", undefined, `skipped, because ${OTHER_CA} cannot be read from this machine (ECONNREFUSED)`],
    ["is something else", [], "it is not an ACME directory"],
  ])("is not held back, with a word on it, if its directory %s", async (_, document, words) => {
    const { gate, lines } = withDirectory(document);
    await gate();
    expect(lines.at(-1)).toContain(words);
  });
});

describe("a lookup that fails", () => {
  const broken = { "shop.example.test": { error: "ESERVFAIL" }, "example.test": ["0 issue letsencrypt.org"] };

  test("at the zone's own servers holds the order back, as it would fail at the CA", async () => {
    expect(await siteWith(broken).refusal()).toMatch(/CAA records of shop.example.test \(ESERVFAIL\).*\nFix: have the/);
  });

  test("at this machine's resolver holds nothing back, and is reported", async () => {
    const { gate, network, lines } = siteWith(broken);
    network.fallback = "blocked";
    await gate();
    expect(lines.at(-1)).toContain("skipped for shop.example.test");
  });
});

test("a record that is added after issuance shows in status, and does not make an unchanged stack's gate run", async () => {
  const session = siteWith({ "example.test": ["0 issue ;"] });
  const task = { site: session.site, issuer: refTo(ISSUER) };
  expect(await caaFindings(session, task)).toMatchObject([{ check: "the CAA records", verdict: { state: "failed" } }]);
  expect((await lookAtGate(session, task)).state).toBe("ready");
});
