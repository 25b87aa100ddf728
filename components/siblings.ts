/** The ClusterAddons components of one program. They write the same mark, so the cluster cannot tell them apart. */
import * as pulumi from "@pulumi/pulumi";
import { Failure } from "../errors/failure";
import { indentedList } from "../errors/wording";
import { travelsWithCrds } from "../kube/crds";
import { isShared } from "../kube/marks";
import { identityOf, type KubeObject, nameOf } from "../kube/object";

export class Sibling {
  private static readonly byStack = new WeakMap<object, Sibling[]>();

  private readonly all: readonly Sibling[];
  private readonly objects: ReadonlyMap<string, string>;
  private clusterId: string | undefined;

  constructor(
    readonly name: string,
    objects: readonly KubeObject[],
  ) {
    const owned = objects.filter((object) => !isShared(object) && !travelsWithCrds(object));
    this.objects = new Map(owned.map((object) => [identityOf(object), nameOf(object)]));
    // A process may run several programs, as the Automation API does.
    const stack = pulumi.runtime.getStackResource() ?? this;
    const all = Sibling.byStack.get(stack) ?? [];
    all.push(this);
    Sibling.byStack.set(stack, all);
    this.all = all;
  }

  /** Whether any component so far plans this object. */
  isPlanned(object: KubeObject): boolean {
    return this.all.some(({ objects }) => objects.has(identityOf(object)));
  }

  /** Throws if another component plans one of this one's objects in the same cluster. */
  settleIn(clusterId: string): void {
    for (const other of this.all.filter((sibling) => sibling.clusterId === clusterId)) {
      const shared = [...this.objects].filter(([identity]) => other.objects.has(identity)).map(([, name]) => name);
      if (shared.length === 0) continue;
      throw new Failure(
        "bad-input",
        `The components ${other.name} and ${this.name} would both own these, and removing one would delete the other's:\n${indentedList(shared)}`,
        "keep each add-on, the edge and https in one ClusterAddons for each cluster. The other can use an add-on with existing: true.",
      );
    }
    this.clusterId = clusterId;
  }
}
