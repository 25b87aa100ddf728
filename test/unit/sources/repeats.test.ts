import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { withoutRepeatedKeys } from "../../../sources/repeats/repeats";
import { foldVariables } from "../../../sources/repeats/variables";
import { loadManifest } from "../../../sources/source";
import { expand } from "../../sandbox/stand-ins/kubelet/environment";
import { folderWith } from "../fixtures/files";
import { object, workload } from "../fixtures/objects";
import { emptyStore } from "../fixtures/plans";

const folded = (...objects) => withoutRepeatedKeys(objects.map((one) => ({ object: one, origin: "a.yaml:1" })));
const withContainer = (more) => workload("Deployment", "app/web", { pod: { containers: [{ name: "main", ...more }] } });
const podOf = ({ object }) => object.spec.template.spec;
const variables = (...pairs) => pairs.map((pair) => ({ name: pair.split("=")[0], value: pair.split("=")[1] }));
const fromSecret = (name, more = {}) => ({ name, valueFrom: { secretKeyRef: { name: "s", key: "k", ...more } } });

test("a manifest's repeated variable keeps its last value, with a warning that has file and line", async () => {
  const objects = [object("v1", "ConfigMap", "app/it"), withContainer({ env: variables("LEVEL=info", "LEVEL=debug") })];
  const store = emptyStore(folderWith({ "app.yaml": objects.map((one) => JSON.stringify(one)).join("\n---\n") }));
  const [untouched, deployment] = await loadManifest({ addon: "app", path: "app.yaml" }, store);
  expect(untouched).toEqual({ object: objects[0], origin: "app.yaml:1" });
  expect(podOf(deployment).containers[0].env).toEqual(variables("LEVEL=debug"));
  expect(deployment.warnings).toEqual([
    expect.stringMatching(/^app.yaml:3 Deployment app\/web: the container main sets LEVEL more than once/),
  ]);
});

describe("a reference to a repeated variable", () => {
  test.each([
    ["between the two gets the earlier value", ["A=1", "B=$(A)", "A=2", "C=$(A)"], ["B=1", "A=2", "C=$(A)"]],
    ["in its own later value does too", ["P=/a", "P=$(P):/b", "P=$(P):/c"], ["P=/a:/b:/c"]],
    ["that is escaped, or comes first, stays", ["B=$(A)", "A=1", "C=$$(A)", "A=2"], ["B=$(A)", "C=$$(A)", "A=2"]],
  ])("%s", (_, given, wanted) => {
    expect(foldVariables(variables(...given)).items).toEqual(variables(...wanted));
  });

  test("keeps an earlier value from a Secret under another name, and only then", () => {
    const { items, notes } = foldVariables([fromSecret("A"), ...variables("B=$(A)", "A=2")]);
    expect(items).toEqual([fromSecret("A_EARLIER_1"), ...variables("B=$(A_EARLIER_1)", "A=2")]);
    expect(notes[1]).toContain("kept as A_EARLIER_1");
    expect(foldVariables([fromSecret("A"), ...variables("A=2")]).items).toEqual(variables("A=2"));
  });

  test("never changes what the container gets", () => {
    const name = fc.constantFrom("A", "B", "C", "A_EARLIER_1");
    const value = fc.array(fc.constantFrom("$(A)", "$(B)", "$(C)", "$", "$$", "(A)", "$(", ")", "x", "y"), {
      maxLength: 4,
    });
    const variable = fc.oneof(
      { weight: 4, arbitrary: fc.record({ name, value: value.map((parts) => parts.join("")) }) },
      fc.tuple(name, fc.nat(9)).map(([one, key]) => fromSecret(one, { key: `secret-${key}` })),
    );
    function environmentOf(list) {
      const env = {};
      for (const one of list) env[one.name] = one.valueFrom?.secretKeyRef.key ?? expand(one.value, env);
      return env;
    }
    fc.assert(
      fc.property(fc.array(variable, { maxLength: 8 }), (list) => {
        const { items } = foldVariables(list);
        expect(new Set(items.map((one) => one.name)).size).toBe(items.length);
        expect(environmentOf(items)).toMatchObject(environmentOf(list));
      }),
      { numRuns: 2000 },
    );
  });

  test("cannot make the manifest grow without bound", () => {
    const doubling = variables("A=xx", ...Array(60).fill("A=$(A)$(A)"));
    expect(JSON.stringify(foldVariables(doubling).items).length).toBeLessThan(20_000);
  });
});

test("a default that an optional key overrides is named as lost", () => {
  const { notes } = foldVariables([...variables("A=1"), fromSecret("A", { optional: true })]);
  expect(notes[1]).toContain("While that key is missing, A is unset");
});

describe("a repeated port", () => {
  const ports = [
    { containerPort: 53, name: "metrics", hostPort: 5353 },
    { containerPort: 53, name: "dns", protocol: "UDP" },
    { containerPort: 53, name: "http", protocol: "TCP" },
  ];
  const deployment = withContainer({ ports, readinessProbe: { httpGet: { port: "metrics" } } });
  const service = (location, app, targetPort = "metrics") =>
    object("v1", "Service", location, { spec: { selector: { app }, ports: [{ port: 80, targetPort }] } });

  test("becomes one for each protocol, and its probe gets the number for the name that is lost", () => {
    const [entry] = folded(deployment);
    expect(podOf(entry).containers).toEqual([
      { name: "main", ports: [{ ...ports[2], hostPort: 5353 }, ports[1]], readinessProbe: { httpGet: { port: 53 } } },
    ]);
    expect(entry.warnings.join()).toContain("loses the port name metrics");
  });

  test("leaves that name to another container that has it", () => {
    const first = {
      name: "first",
      ports: [{ containerPort: 9, name: "metrics" }],
      livenessProbe: { tcpSocket: { port: "metrics" } },
    };
    const both = workload("Deployment", "app/web", { pod: { containers: [first, { name: "main", ports }] } });
    const [own, entry] = folded(service("app/a", "web"), both);
    expect([own.object, podOf(entry).containers[0]]).toEqual([service("app/a", "web"), first]);
  });

  test("is still reached by its own Service, and other Services stay as they are", () => {
    const others = [service("app/b", "other"), service("elsewhere/c", "web"), service("app/d", "web", "http")];
    const [own, ...rest] = folded(service("app/a", "web"), ...others, deployment).map((entry) => entry.object);
    expect(own).toEqual(service("app/a", "web", 53));
    expect(rest.slice(0, -1)).toEqual(others);
  });
});

test("pull secrets, host aliases, finalizers and an account's secrets are listed once", () => {
  const twice = [{ name: "a" }, { name: "b" }, { name: "a" }];
  const hostAliases = ["x", "y"].map((host) => ({ ip: "192.0.2.1", hostnames: [host] }));
  const [job, account] = folded(
    workload("Job", "app/it", { pod: { imagePullSecrets: twice, hostAliases } }),
    object("v1", "ServiceAccount", "app/it", { secrets: twice, metadata: { finalizers: ["a.test/x", "a.test/x"] } }),
  );
  expect(podOf(job).imagePullSecrets).toEqual(twice.slice(0, 2));
  expect(podOf(job).hostAliases).toEqual([{ ip: "192.0.2.1", hostnames: ["x", "y"] }]);
  expect([account.object.secrets, account.object.metadata.finalizers]).toEqual([twice.slice(0, 2), ["a.test/x"]]);
  expect([...job.warnings, ...account.warnings]).toHaveLength(4);
});

test("what kubectl refuses too, and what is malformed, is left for the API server to name", () => {
  const volumeMounts = ["a", "b"].map((name) => ({ name, mountPath: "/data" }));
  const given = withContainer({ volumeMounts, env: ["A", "A", null], ports: "80" });
  expect(folded(given)).toEqual([{ object: given, origin: "a.yaml:1" }]);
});
