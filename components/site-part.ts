import * as pulumi from "@pulumi/pulumi";
import type { KubeObject } from "../kube/object";
import type { Cluster } from "./cluster";
import { KubernetesObject } from "./kubernetes-object";
import type { Applied } from "./object-guard";

/** The objects of one site or issuer. It has the type of `https`, so that a site of that name can be either. */
export class Part extends pulumi.ComponentResource {
  constructor(
    readonly prefix: string,
    private readonly cluster: Cluster,
    parent: pulumi.Resource,
  ) {
    super("cluster-addons:index:Https", prefix, {}, { parent });
    this.registerOutputs();
  }

  apply(
    objects: readonly KubeObject[],
    dependsOn: pulumi.Input<pulumi.Resource>[],
    bodyOf?: (object: KubeObject) => pulumi.Output<KubeObject> | undefined,
  ): Applied[] {
    return objects.map((object) => ({
      object,
      resource: new KubernetesObject(this.prefix, this.cluster, object, {
        parent: this,
        dependsOn,
        body: bodyOf?.(object),
      }),
    }));
  }
}
