/** The Prometheus operator's kinds. */
import { type Fields, fieldsAt, listAt, numberAt, textAt, valueAt } from "../fields";
import { type CustomKind, containerImagesAt, podSpecIn, unlessSet } from "./descriptor";

/** `app` is the pods' label app.kubernetes.io/name, and `main` the name of their main container. */
function kindOf(kind: string, app: string, main: string, defaultRequests: Fields = {}): CustomKind {
  return {
    groupKind: `${kind}.monitoring.coreos.com`,
    pods: ({ metadata, spec }) => {
      const given = listAt(spec, "containers");
      // The operator merges an item of `containers` into its own container of that name.
      const override = (name: string): unknown => given.find((container) => textAt(container, "name") === name);
      const merged = (name: string, holder: unknown, defaults: Fields = {}): Fields => {
        const amounts = (key: string): Fields => ({
          ...fieldsAt(holder, "resources", key),
          ...fieldsAt(override(name), "resources", key),
        });
        return { requests: { ...defaults, ...amounts("requests") }, limits: amounts("limits") };
      };
      const sidecars = [
        { resources: merged("thanos-sidecar", valueAt(spec, "thanos")) },
        ...given.filter((container) => container !== override(main) && container !== override("thanos-sidecar")),
      ];
      const count = (numberAt(spec, "replicas") ?? 1) * Math.max(1, numberAt(spec, "shards") ?? 1);
      const running = textAt(spec, "mode") === "DaemonSet" ? "each-node" : count;
      return [
        {
          at: ["spec"],
          spec: podSpecIn({ ...fieldsAt(spec), resources: merged(main, spec, defaultRequests) }, sidecars),
          count: valueAt(spec, "paused") === true ? 0 : running,
          labels: { "app.kubernetes.io/name": app, "app.kubernetes.io/instance": metadata.name },
        },
      ];
    },
    images: [
      "spec.image",
      "spec.baseImage",
      "spec.thanos.image",
      "spec.thanos.baseImage",
      ...containerImagesAt("spec"),
    ],
    unsetImages: (resource) => [
      ...unlessSet(resource, "spec.image", "spec.baseImage"),
      ...(valueAt(resource, "spec", "thanos") ? unlessSet(resource, "spec.thanos.image", "spec.thanos.baseImage") : []),
    ],
  };
}

export const PROMETHEUS_KINDS: readonly CustomKind[] = [
  kindOf("Prometheus", "prometheus", "prometheus"),
  kindOf("PrometheusAgent", "prometheus-agent", "prometheus"),
  kindOf("Alertmanager", "alertmanager", "alertmanager", { memory: "200Mi" }),
  kindOf("ThanosRuler", "thanos-ruler", "thanos-ruler", { memory: "200Mi" }),
];
