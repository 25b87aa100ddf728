import { X509Certificate } from "node:crypto";
import { compareSync, hashSync } from "bcryptjs";
import { describe, expect, test } from "vitest";
import { sha256 } from "../../../../kube/digest";
import { carryOver } from "../../../../plan/chart/carry-over";
import { expiryWarning } from "../../../../plan/chart/certificates";
import { differsOnlyByChance } from "../../../../plan/chart/chance";
import { issue } from "../../fixtures/certificates";
import { object } from "../../fixtures/objects";
import { app, base64, configMap, drawsOf, objectsOf, random, renderingOf, secret } from "../../fixtures/renderings";

const DAY_MS = 86_400_000;
const inDays = (days) => new Date(Date.now() + days * DAY_MS);

function carry(chart, earlier = [], now = new Date()) {
  const { rendering, ...rest } = carryOver(drawsOf(chart), earlier, { namespace: "app", now });
  return { objects: objectsOf(rendering), rendering, ...rest };
}
const dataOf = (one, key) => Buffer.from(one.data[key], "base64").toString();
const annotationsOf = (one) => one.spec.template.metadata.annotations;

describe("passwords", () => {
  const PRINTABLE = Array.from({ length: 95 }, (_, at) => String.fromCharCode(32 + at)).join("");

  test.each([
    ["letters and digits", () => random(10)],
    ["any printable character", () => random(20, PRINTABLE)],
    ["digits that look like a time", () => `1${random(9, "0123456789")}`],
    ["a UUID", () => "xxxxxxxx-xxxx-4xxx-8xxx-xxxxxxxxxxxx".replace(/x/g, () => random(1, "0123456789abcdef"))],
    ["base64", () => base64(random(32))],
    ["a key with no certificate", () => issue("a", []).key],
  ])("a password of %s stays, whatever is drawn", (_, draw) => {
    const chart = () => [secret("login", { alone: draw(), within: `user: admin\npassword: ${draw()}\nport: 1\n` })];
    for (let round = 0; round < 50; round++) {
      const { objects } = carry(chart);
      expect(carry(chart, objects)).toMatchObject({ objects, warnings: [] });
    }
  });

  test.each([
    ["a sign at its edge", ["?a1!b2c3d4;", "?e5!f6g7h8;", "i9j0k1l2m3n"]],
    ["a group of a UUID", ["aaaa-4450-bbbb", "cccc-4450-dddd", "eeee-4fff-0000"]],
  ])("two draws may agree on %s", (_, passwords) => {
    const [first, second, earlier] = passwords.map((one) => [secret("file", { ini: `password: ${one}\nport: 1` })]);
    const draws = { first: renderingOf(first), second: renderingOf(second) };
    expect(objectsOf(carryOver(draws, earlier, { namespace: "app", now: new Date() }).rendering)).toEqual(earlier);
  });

  const database =
    ({ host = "db", user = "app", given = undefined, more = false } = {}) =>
    () => {
      const password = given ?? random();
      const env = [{ name: "HASHICORP_PASSWORD", value: password }];
      return [
        secret("url", { url: `postgres://${user}:${password}@${host}:5432/app` }),
        secret("login", { password }),
        app("web", { env: more ? [{ name: "A", value: "b" }, ...env] : env }),
        ...(more ? [configMap("new", { encoded: base64(password), digest: sha256(password) })] : []),
      ];
    };

  test("every copy follows the password, also in a changed text, a moved variable and a new object", () => {
    const password = dataOf(carry(database({ given: "the earlier one" })).objects[1], "password");
    const earlier = database({ given: password })();
    const changes = { host: "elsewhere", user: "other", more: true };
    expect(carry(database(changes), earlier).objects).toEqual(database({ ...changes, given: password })());
  });

  test("a value that the user now gives wins", () => {
    const chart = database({ given: "mine" });
    expect(carry(chart, carry(database()).objects).objects).toEqual(chart());
  });

  test("a password that is only inside a changed file stays, and the change arrives", () => {
    const chart = (level) => () => [secret("file", { ini: `level=${level}\na = ${random()}\nb_key = ${random()}\n` })];
    const [before] = carry(chart("info")).objects;
    const [after] = carry(chart("debug\nmore=1"), [before]).objects;
    expect(dataOf(after, "ini")).toBe(dataOf(before, "ini").replace("info", "debug\nmore=1"));
  });

  test("a password that cannot be found again is named", () => {
    const { warnings } = carry(() => [secret("file", { ini: `token = ${random()}` })], [secret("file", { ini: "{}" })]);
    expect(warnings).toEqual([expect.stringContaining("data.ini of Secret file gets a new generated value")]);
  });

  test("a live Secret has data for stringData, and a namespace", () => {
    const chart = () => [object("v1", "Secret", "login", { stringData: { password: random() } })];
    const live = (namespace, password) => secret("login", { password }, { metadata: { namespace } });
    const [kept] = carry(chart, [live("other", "theirs"), live("app", "öurs")]).objects;
    expect(kept.stringData).toEqual({ password: "öurs" });
  });

  test("bytes that are not text stay", () => {
    const chart = () => [
      object("v1", "Secret", "key", { data: { key: Buffer.from(`\xff${random()}`, "latin1").toString("base64") } }),
    ];
    const { objects } = carry(chart);
    expect(carry(chart, objects).objects).toEqual(objects);
  });

  test("a drawn name, a restart annotation, the time and an order of keys are not kept", () => {
    let [tick, keys] = [100, ["one", "two"]];
    const chart = () => {
      const name = `job-${random(8).toLowerCase()}`;
      keys = keys.toReversed();
      return [
        configMap(name, { a: "b" }),
        configMap("facts", { name, at: `2030-01-01 10:00:00.${tick++}`, keys: keys.join() }),
        app("web", { annotations: { roll: random(8) } }),
      ];
    };
    const earlier = carry(chart).objects;
    keys = ["one", "six"];
    const [named, facts, web] = carry(chart, earlier).objects;
    expect(facts.data).toEqual({ name: named.metadata.name, at: "2030-01-01 10:00:00.102", keys: "six,one" });
    expect(annotationsOf(web)).not.toEqual(annotationsOf(earlier[2]));
  });

  test("a long line is no trouble", () => {
    const chart = () => [secret("big", { text: `${"word ".repeat(150_000)}key=${random()}` })];
    const { objects } = carry(chart);
    expect(carry(chart, objects).objects[0].data.text === objects[0].data.text).toBe(true);
  });
});

describe("checksums", () => {
  const chart =
    ({ user = "admin", unrelated = "a" } = {}) =>
    () => {
      const login = secret("login", { user, password: random() });
      const annotations = { "checksum/secret": sha256(JSON.stringify(login)) };
      return [app("web", { mounts: ["login"], annotations }), login, configMap("other", { unrelated })];
    };

  test("one stays when something else changes", () => {
    const { objects } = carry(chart());
    expect(carry(chart({ unrelated: "b" }), objects).objects[0]).toEqual(objects[0]);
  });

  test.each([
    ["changes with a generated Secret that a pod may read through the API", [], false],
    ["stays where that Secret is another workload's", [app("client", { mounts: ["api"] })], true],
  ])("one %s", (_, others, stays) => {
    const withApi = (user) => () => [...chart()(), secret("api", { user, key: random() }), ...others];
    const { objects } = carry(withApi("a"));
    const [before, after] = [objects, carry(withApi("b"), objects).objects].map(([web]) => annotationsOf(web));
    expect(before["checksum/secret"] === after["checksum/secret"]).toBe(stays);
  });

  test("one changes with what it covers", () => {
    const { objects } = carry(chart());
    expect(annotationsOf(carry(chart({ user: "root" }), objects).objects[0])).not.toEqual(annotationsOf(objects[0]));
  });
});

describe("certificates", () => {
  const RENEWED = "cluster-addons/certificates-renewed";
  const chart =
    ({ host = "web.app.svc", hooks = ["a"], ca: given = undefined, second = false, metadata = {} } = {}) =>
    () => {
      const ca = given ?? issue("ca", [], { daysLeft: 3000 });
      const leaf = () => issue("web", [host], { ca, daysLeft: 330 });
      const { cert, key } = leaf();
      const webhooks = hooks.map((name) => ({ name, clientConfig: { caBundle: base64(ca.cert) } }));
      return [
        object("admissionregistration.k8s.io/v1", "ValidatingWebhookConfiguration", "web", { webhooks }),
        app("web", { mounts: ["tls"] }),
        app("client", { env: [{ name: "URL", value: "https://tls:443" }] }),
        secret("login", { password: random() }),
        secret(
          "tls",
          { "ca.crt": ca.cert, "tls.crt": cert, "tls.key": key, ...(second && { b: leaf().cert }) },
          { metadata },
        ),
      ];
    };

  function expectRenewed(earlier, { objects, warnings }, reason) {
    const [{ webhooks }, web, client, login, tls] = objects;
    const certificate = new X509Certificate(dataOf(tls, "tls.crt"));
    const ca = new X509Certificate(Buffer.from(webhooks[0].clientConfig.caBundle, "base64"));
    expect(certificate.verify(ca.publicKey)).toBe(true);
    expect(tls.data["tls.key"]).not.toBe(earlier[4].data["tls.key"]);
    expect([client, login]).toEqual(earlier.slice(2, 4));
    expect(annotationsOf(web)).toHaveProperty([RENEWED]);
    expect(warnings).toEqual([expect.stringContaining(reason)]);
  }

  test("the dates are those of the first to expire, and an install has no warning and no mark", () => {
    const { certificates, warnings, objects } = carry(chart());
    const daysTo = (time) => Math.round((Date.parse(time) - Date.now()) / DAY_MS);
    expect([daysTo(certificates.renewAt), daysTo(certificates.notAfter)]).toEqual([210, 330]);
    expect([warnings, annotationsOf(objects[1])]).toEqual([[], {}]);
  });

  test("they stay, and a new webhook gets the earlier CA", () => {
    const { objects, certificates } = carry(chart());
    const after = carry(chart({ hooks: ["new", "a"] }), objects, inDays(209));
    expect(after).toMatchObject({ certificates, warnings: [] });
    expect(after.objects.slice(1)).toEqual(objects.slice(1));
    const bundles = after.objects[0].webhooks.map(({ clientConfig }) => clientConfig.caBundle);
    expect(bundles).toEqual([objects[4].data["ca.crt"], objects[4].data["ca.crt"]]);
  });

  test.each([
    ["they are due", {}, 211, "expires on"],
    ["a name changes", { host: "other.app.svc" }, 0, "their names"],
    ["one is added", { second: true }, 0, "did not have before"],
  ])("all are renewed when %s", (_, change, days, reason) => {
    const { objects } = carry(chart());
    expectRenewed(objects, carry(chart(change), objects, inDays(days)), reason);
  });

  test("all are renewed when the user's own CA changes", () => {
    const { objects } = carry(chart({ ca: issue("ca", []) }));
    expectRenewed(objects, carry(chart({ ca: issue("ca", []) }), objects), "do not fit");
  });

  test("all are renewed when an earlier key is not its certificate's", () => {
    const { objects } = carry(chart());
    objects[4].data["tls.key"] = base64(issue("other", []).key);
    expectRenewed(objects, carry(chart(), objects), "do not fit");
  });

  test("the mark of a renewal stays, so the pods restart once", () => {
    const renewed = carry(chart(), carry(chart()).objects, inDays(211));
    expect(carry(chart(), renewed.objects).objects).toEqual(renewed.objects);
    expect(differsOnlyByChance(drawsOf(chart()), renewed.rendering)).toBe(true);
  });

  test("those of a hook that runs only at install are never renewed", () => {
    const once = chart({ metadata: { annotations: { "helm.sh/hook": "pre-install" } } });
    const { objects } = carry(once);
    const after = carry(once, objects, inDays(300));
    expect(after).toMatchObject({ objects, warnings: [expect.stringContaining("never renewed")] });
    expect(after.certificates).toBeUndefined();
  });

  test.each([
    ["2030-01-31", undefined],
    ["2030-02-01", expect.stringContaining("web generated expires on 2030-03-01")],
    ["2030-03-02", expect.stringContaining("expired on 2030-03-01")],
  ])("the warning on %s", (day, warning) => {
    const dates = { renewAt: "2030-02-01T00:00:00.000Z", notAfter: "2030-03-01T00:00:00.000Z" };
    expect(expiryWarning("web", dates, new Date(day))).toEqual(warning);
  });
});

describe("differsOnlyByChance", () => {
  const chart =
    ({ day = "01", host = "db", more = [] } = {}) =>
    () => [
      secret("url", { url: `postgres://app:${random()}@${host}:5432` }),
      configMap(`job-${random(8).toLowerCase()}`, { at: `2030-01-${day}T10:00:00Z` }),
      object("batch/v1", "CronJob", "renew", { spec: { schedule: `0 0 ${day} * *` } }),
      ...more,
    ];

  test.each([
    [true, "the day", { day: "02" }],
    [false, "the fixed part of a generated text", { host: "elsewhere" }],
    [false, "the objects", { more: [configMap("more", {})] }],
  ])("is %s for a change of %s", (expected, _, change) => {
    expect(differsOnlyByChance(drawsOf(chart(change)), renderingOf(chart()()))).toBe(expected);
    expect(differsOnlyByChance(drawsOf(chart()), renderingOf(chart(change)()))).toBe(expected);
  });

  test("is false for another API version or an empty map that is added", () => {
    const policy = (version, spec) => () => [object(`policy/${version}`, "PodDisruptionBudget", "web", { spec })];
    const earlier = renderingOf(policy("v1", {})());
    expect(differsOnlyByChance(drawsOf(policy("v2", {})), earlier)).toBe(false);
    expect(differsOnlyByChance(drawsOf(policy("v1", { selector: {} })), earlier)).toBe(false);
  });
});

describe("password hashes", () => {
  const chart =
    ({ given = undefined, shown = true, hashed = true } = {}) =>
    () => {
      const password = given ?? random();
      return [
        secret("core", { key: random(), ...(shown && { password }) }),
        secret("auth", hashed ? { htpasswd: `admin:${hashSync(password, 4)}` } : {}),
      ];
    };
  const fits = (password, { objects }) => compareSync(password, dataOf(objects[1], "htpasswd").slice("admin:".length));

  test.each([{}, { given: "pässword" }])("the hash of an unchanged password stays: %j", (values) => {
    const { objects } = carry(chart(values));
    expect(carry(chart(values), objects)).toMatchObject({ objects, warnings: [] });
  });

  test.each([true, false])("the hash follows a changed password, where a Secret shows it: %s", (shown) => {
    const { objects } = carry(chart({ given: "old", shown }));
    expect(fits("new", carry(chart({ given: "new", shown }), objects))).toBe(true);
  });

  test("a new hash is of the password that stays", () => {
    const { objects } = carry(chart({ hashed: false }));
    expect(fits(dataOf(objects[0], "password"), carry(chart(), objects))).toBe(true);
  });
});
