// A program typed against the release. It uses every export and every public member, and is compiled but never run.
import type { Provider } from "@pulumi/kubernetes";
import type * as pulumi from "@pulumi/pulumi";
import * as library from "cluster-addons";
import * as outputs from "cluster-addons/outputs";
import type * as released from "./signatures";

/** Every key at any depth, such as `edge.ports.http`. A type that has lost an optional key is still assignable. */
type Keys<T> =
  T extends pulumi.OutputInstance<infer Value>
    ? Keys<Value>
    : T extends string | number | boolean | Promise<unknown>
      ? never
      : T extends readonly (infer Item)[]
        ? Keys<Item>
        : T extends object
          ? { [Key in keyof T & string]: Named<Key> | `${Named<Key>}.${Keys<T[Key]>}` }[keyof T & string]
          : never;
type Named<Key extends string> = string extends Key ? "*" : Key;

type Lost<Then, Now> = Exclude<Keys<Then>, Keys<Now>>;
/** For what a program passes in. */
type Takes<Then extends Now, Now, _Lost extends never> = [Then, Now];
/** For what a program reads. */
type Gives<Then, Now extends Then, _Lost extends never> = [Then, Now];

export type Types = [
  Takes<
    released.ClusterAddonsArgs,
    library.ClusterAddonsArgs,
    Lost<released.ClusterAddonsArgs, library.ClusterAddonsArgs>
  >,
  Takes<released.GrantInput, library.GrantInput, Lost<released.GrantInput, library.GrantInput>>,
  Takes<released.StorageGrantArgs, library.StorageGrantArgs, Lost<released.StorageGrantArgs, library.StorageGrantArgs>>,
  Takes<
    released.RegistryGrantArgs,
    library.RegistryGrantArgs,
    Lost<released.RegistryGrantArgs, library.RegistryGrantArgs>
  >,
  Takes<released.ObjectRef, library.ObjectRef, Lost<released.ObjectRef, library.ObjectRef>>,
  Takes<released.Placement, library.Placement, Lost<released.Placement, library.Placement>>,
  Takes<released.Toleration, library.Toleration, Lost<released.Toleration, library.Toleration>>,
  Gives<
    released.ClusterAddonsOutputs,
    library.ClusterAddonsOutputs,
    Lost<released.ClusterAddonsOutputs, library.ClusterAddonsOutputs>
  >,
  Gives<released.AddonOutput, library.AddonOutput, Lost<released.AddonOutput, library.AddonOutput>>,
  Gives<released.DnsRecord, library.DnsRecord, Lost<released.DnsRecord, library.DnsRecord>>,
  Gives<released.EdgeOutput, library.EdgeOutput, Lost<released.EdgeOutput, library.EdgeOutput>>,
  Gives<released.EndpointOutput, library.EndpointOutput, Lost<released.EndpointOutput, library.EndpointOutput>>,
  Gives<released.GrantOutput, library.GrantOutput, Lost<released.GrantOutput, library.GrantOutput>>,
  Gives<released.IdentityOutput, library.IdentityOutput, Lost<released.IdentityOutput, library.IdentityOutput>>,
  Gives<released.ParentRef, library.ParentRef, Lost<released.ParentRef, library.ParentRef>>,
  Gives<released.StackOutputs, library.StackOutputs, Lost<released.StackOutputs, library.StackOutputs>>,
  Gives<released.AddonOutput, outputs.AddonOutput, Lost<released.AddonOutput, outputs.AddonOutput>>,
  Gives<released.Attachment, outputs.Attachment, Lost<released.Attachment, outputs.Attachment>>,
  Gives<released.DnsRecord, outputs.DnsRecord, Lost<released.DnsRecord, outputs.DnsRecord>>,
  Gives<released.EdgeOutput, outputs.EdgeOutput, Lost<released.EdgeOutput, outputs.EdgeOutput>>,
  Gives<released.EndpointOutput, outputs.EndpointOutput, Lost<released.EndpointOutput, outputs.EndpointOutput>>,
  Gives<released.GrantOutput, outputs.GrantOutput, Lost<released.GrantOutput, outputs.GrantOutput>>,
  Gives<released.IdentityOutput, outputs.IdentityOutput, Lost<released.IdentityOutput, outputs.IdentityOutput>>,
  Gives<released.ParentRef, outputs.ParentRef, Lost<released.ParentRef, outputs.ParentRef>>,
  Gives<released.PendingReply, outputs.PendingReply, Lost<released.PendingReply, outputs.PendingReply>>,
  Gives<released.StackOutputs, outputs.StackOutputs, Lost<released.StackOutputs, outputs.StackOutputs>>,
];

type Options = pulumi.ComponentResourceOptions;
type Component<Members> = pulumi.ComponentResource & Members;

interface Platform {
  readonly cluster: Component<{
    readonly context: string;
    readonly kubeconfig: pulumi.Output<string> | undefined;
    readonly id: pulumi.Output<string>;
    readonly timeoutSeconds: number;
    readonly provider: Provider;
  }>;
  readonly addons: ReadonlyMap<
    string,
    Component<{
      readonly crds: readonly pulumi.Resource[];
      readonly ready: readonly pulumi.Resource[];
      readonly output: pulumi.Output<released.AddonOutput>;
    }>
  >;
  readonly outputs: released.ClusterAddonsOutputs;
}

interface CheckArgs {
  readonly cluster: library.Cluster;
  readonly until: pulumi.Input<ReturnType<typeof library.objectsReady>>;
  readonly guards?: readonly (pulumi.Resource & { readonly metadata: pulumi.Output<{ readonly uid: string }> })[];
  readonly triggers?: readonly pulumi.Input<unknown>[];
  readonly timeoutSeconds?: number;
}

export type CheckTypes = Takes<
  CheckArgs,
  library.ReadinessCheckArgs,
  Exclude<keyof CheckArgs, keyof library.ReadinessCheckArgs>
>;

type Create<Args> = (name: string, args: Args, opts?: Options) => Promise<Component<Platform>>;
type Construct<Args, Members> = new (name: string, args: Args, opts?: Options) => Component<Members>;
type Grant = { readonly output: pulumi.Output<released.GrantOutput> };

library.ClusterAddons.create satisfies Create<released.ClusterAddonsArgs>;
library.ClusterAddons.fromConfig satisfies Create<Readonly<Record<string, unknown>>>;
library.StorageGrant satisfies Construct<released.StorageGrantArgs, Grant>;
library.RegistryGrant satisfies Construct<released.RegistryGrantArgs, Grant>;
library.ReadinessCheck satisfies Construct<CheckArgs, { readonly result: pulumi.Output<unknown> }>;
library.objectsReady satisfies (subject: string, objects: readonly released.ObjectRef[]) => unknown;
library.placementTransformation satisfies (placement: released.Placement) => pulumi.ResourceTransformation;

export const partsOf = ({ cluster, addons }: library.ClusterAddons): [library.Cluster, library.Addon | undefined] => [
  cluster,
  addons.get("cert-manager"),
];

outputs.SCHEMA_VERSION satisfies 1;
outputs.RETRY_AFTER_SECONDS satisfies 15;
outputs.readOutputs satisfies (given: unknown) => released.StackOutputs;
outputs.pendingReply satisfies (given: Pick<released.StackOutputs, "endpoint">) => released.PendingReply | undefined;
