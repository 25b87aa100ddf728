/** CloudNativePG's kinds. */
import { fieldsAt, listAt, numberAt, textAt } from "../fields";
import { annotationOf } from "../object";
import { type CustomKind, containerImagesAt, podSpecIn, unlessSet } from "./descriptor";

const GROUP = "postgresql.cnpg.io";

const cluster: CustomKind = {
  groupKind: `Cluster.${GROUP}`,
  pods: (resource) => {
    const { resources, priorityClassName, schedulerName, affinity } = fieldsAt(resource, "spec");
    const { tolerations, nodeSelector } = fieldsAt(affinity);
    const hibernates = annotationOf(resource, "cnpg.io/hibernation") === "on";
    return [
      {
        at: ["spec", "affinity"],
        spec: podSpecIn({ resources, priorityClassName, schedulerName, affinity, tolerations, nodeSelector }),
        count: hibernates ? 0 : (numberAt(resource, "spec", "instances") ?? 1),
        labels: { "cnpg.io/cluster": resource.metadata.name, "cnpg.io/podRole": "instance" },
      },
    ];
  },
  images: ["spec.imageName", "spec.postgresql.extensions[].image.reference"],
  unsetImages: (resource) => unlessSet(resource, "spec.imageName", "spec.imageCatalogRef"),
};

const pooler: CustomKind = {
  groupKind: `Pooler.${GROUP}`,
  pods: (resource) => [
    {
      at: ["spec", "template", "spec"],
      spec: fieldsAt(resource, "spec", "template", "spec"),
      count: numberAt(resource, "spec", "instances") ?? 1,
      labels: { "cnpg.io/poolerName": resource.metadata.name },
      required: { containers: [] },
    },
  ],
  images: ["spec.pgbouncer.image", ...containerImagesAt("spec.template.spec")],
  unsetImages: (resource) => {
    const inTemplate = listAt(resource, "spec", "template", "spec", "containers").some(
      (container) => textAt(container, "name") === "pgbouncer" && textAt(container, "image"),
    );
    return inTemplate ? [] : unlessSet(resource, "spec.pgbouncer.image", "spec.pgbouncer.imageCatalogRef");
  },
};

function catalog(kind: string): CustomKind {
  return {
    groupKind: `${kind}.${GROUP}`,
    pods: () => [],
    images: ["spec.images[].image", "spec.images[].extensions[].image.reference", "spec.componentImages[].image"],
    unsetImages: () => [],
  };
}

export const CLOUDNATIVE_PG_KINDS: readonly CustomKind[] = [
  cluster,
  pooler,
  catalog("ImageCatalog"),
  catalog("ClusterImageCatalog"),
];
