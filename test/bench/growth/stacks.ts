// Stacks that grow in one count each. `usual` is the count in a large platform of today.
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { crd, object, webhookConfiguration, workload } from "../../unit/fixtures/objects";

const times = <T>(count: number, make: (index: number) => T): T[] => Array.from({ length: count }, (_, at) => make(at));
const RBAC = "rbac.authorization.k8s.io";
const small = (name: string) => ({ manifest: join(__dirname, "../../unit/fixtures/manifests", `${name}.yaml`) });

function edgeAddons(folder: string) {
  const manifest = join(folder, "envoy.yaml");
  const listenerSets = JSON.stringify(crd("ListenerSet", "gateway.networking.k8s.io"));
  writeFileSync(manifest, `${readFileSync(small("envoy-gateway").manifest, "utf8")}\n---\n${listenerSets}`);
  return { "cert-manager": small("cert-manager"), "envoy-gateway": { manifest } };
}

/** A workload, with the objects that usually come with one. Every tenth serves a webhook. */
function app(index: number, prefix = "app") {
  const name = `${prefix}-${index}`;
  const kind = index % 10 === 1 ? "StatefulSet" : "Deployment";
  const containers = [
    { name: "main", image: "app:1", ports: [{ containerPort: 80 }], envFrom: [{ configMapRef: { name } }] },
  ];
  const service = { name, namespace: "apps" };
  return [
    object("v1", "ServiceAccount", name),
    object("v1", "ConfigMap", name, { data: { level: "info" } }),
    object(`${RBAC}/v1`, "RoleBinding", name, {
      roleRef: { apiGroup: RBAC, kind: "ClusterRole", name: "view" },
      subjects: [{ kind: "ServiceAccount", ...service }],
    }),
    object("v1", "Service", name, { spec: { selector: { app: name }, ports: [{ port: 80 }] } }),
    workload(kind, name, { pod: { serviceAccountName: name, containers } }),
    ...(index % 10 === 0 ? [webhookConfiguration(name, { clientConfig: { service } })] : []),
  ];
}

function addon(folder: string, name: string, objects: unknown[], more = {}) {
  const manifest = join(folder, `${name}.json`);
  writeFileSync(manifest, JSON.stringify(objects));
  return { [name]: { manifest, namespace: "apps", ...more } };
}

const site = (name: string, hosts: number, routes: number) => ({
  hosts: times(hosts, (at) => `${name}-${at}.shop.test`),
  routes: times(routes, (at) => ({
    host: `${name}-${at % hosts}.shop.test`,
    path: `/p${at}`,
    namespace: "default",
    service: `web-${at % 10}`,
    port: 80,
  })),
});
const https = (hosts: number, routes: number) => ({
  ...site("main", hosts, routes),
  acme: { server: "https://ca.test" },
});

export const STACKS = {
  workloads: {
    usual: 100,
    settings: (count: number, folder: string) => ({ addons: addon(folder, "apps", times(count, app).flat()) }),
  },
  crds: {
    usual: 100,
    settings(count: number, folder: string) {
      const kind = (at: number) => [
        crd(`Kind${at}`, `g${at % 20}.test`),
        object(`g${at % 20}.test/v1`, `Kind${at}`, "a"),
      ];
      return { addons: addon(folder, "kinds", [...app(1), ...times(count, kind).flat()]) };
    },
  },
  patches: {
    usual: 100,
    settings(count: number, folder: string) {
      const maps = times(count, (at) => object("v1", "ConfigMap", `map-${at}`));
      const patches = times(count, (at) => ({
        target: { kind: "ConfigMap", name: `map-${at}` },
        patch: { data: { a: "b" } },
      }));
      return { addons: addon(folder, "patched", maps, { patches }) };
    },
  },
  addons: {
    usual: 15,
    settings(count: number, folder: string) {
      const one = (at: number) => {
        const objects = [crd(`Kind${at}`, "kinds.test"), ...times(3, (index) => app(index, `a${at}`)).flat()];
        return addon(folder, `a${at}`, objects, at > 0 ? { dependsOn: [`a${at >> 1}`] } : {});
      };
      return { addons: Object.assign({}, ...times(count, one)) };
    },
  },
  hosts: {
    usual: 300,
    settings: (count: number, folder: string) => ({
      addons: edgeAddons(folder),
      https: https(1, 1),
      sites: Object.fromEntries(times(count / 20, (at) => [`s${at}`, site(`s${at}`, 20, 20)])),
    }),
  },
  routes: {
    usual: 100,
    settings: (count: number, folder: string) => ({ addons: edgeAddons(folder), https: https(20, count) }),
  },
};
