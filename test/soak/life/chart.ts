// A chart with a server, a claim, a CRD, a generated password and a hook for every event.
import { mkdirSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { WIDGET_CRD } from "../../e2e/objects";

const RELEASE = "{{ .Release.Name }}";
const EVENTS = ["install", "upgrade", "delete"].flatMap((event) => [`pre-${event}`, `post-${event}`]);
/** Its value is `<release>.<event>`. */
export const HOOK_LABEL = "hook";

const object = (apiVersion: string, kind: string, metadata: object, fields: object) => ({
  apiVersion,
  kind,
  metadata,
  ...fields,
});

function hook(event: string) {
  const annotations = { "helm.sh/hook": event, "helm.sh/hook-delete-policy": "before-hook-creation,hook-succeeded" };
  const containers = [{ name: "main", image: "sandbox.invalid/shell", args: ["sleep 1"] }];
  const metadata = { labels: { [HOOK_LABEL]: `${RELEASE}.${event}` } };
  const template = { metadata, spec: { restartPolicy: "Never", containers } };
  return object("batch/v1", "Job", { name: event, annotations }, { spec: { backoffLimit: 0, template } });
}

const app = { app: RELEASE };
const server = {
  name: "server",
  image: "sandbox.invalid/echo:{{ .Chart.Version }}",
  envFrom: [{ secretRef: { name: "password" } }],
  readinessProbe: { httpGet: { path: "/", port: 8080 } },
  lifecycle: { preStop: { sleep: { seconds: 5 } } },
};
const template = { metadata: { labels: app }, spec: { containers: [server] } };
const volume = { accessModes: ["ReadWriteOnce"], storageClassName: "" };
const size = { storage: "1Gi" };

const TEMPLATES = [
  object("apps/v1", "Deployment", { name: "site" }, { spec: { selector: { matchLabels: app }, template } }),
  object("v1", "Service", { name: "site" }, { spec: { selector: app, ports: [{ port: 80, targetPort: 8080 }] } }),
  object("v1", "Secret", { name: "password" }, { stringData: { PASSWORD: "{{ randAlphaNum 24 }}" } }),
  object(
    "v1",
    "PersistentVolume",
    { name: RELEASE },
    { spec: { ...volume, capacity: size, hostPath: { path: "/data" } } },
  ),
  object(
    "v1",
    "PersistentVolumeClaim",
    { name: "data" },
    { spec: { ...volume, volumeName: RELEASE, resources: { requests: size } } },
  ),
  ...EVENTS.map(hook),
];

/** Writes it into a project, and returns the add-on's settings. */
export function writeChart(project: string, name: string, version: string) {
  const group = `${name}.example.test`;
  const files = {
    "Chart.yaml": { apiVersion: "v2", name, version },
    "crds/kind.yaml": { ...WIDGET_CRD, metadata: { name: `widgets.${group}` }, spec: { ...WIDGET_CRD.spec, group } },
    ...Object.fromEntries(TEMPLATES.map((one, index) => [`templates/${index}.yaml`, one])),
  };
  for (const [file, content] of Object.entries(files)) {
    const path = join(project, name, file);
    mkdirSync(dirname(path), { recursive: true });
    writeFileSync(path, JSON.stringify(content, null, 2));
  }
  return { chart: `./${name}`, namespace: name };
}
