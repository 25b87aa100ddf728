/** The settings as the library takes them. What is an Input here is resolved by value-inputs.ts or, for Azure, deferred-settings.ts. */
import type * as pulumi from "@pulumi/pulumi";
import type { SettingsInput } from "../config/settings";
import type { GrantInput } from "./azure/inputs";

type Section<T, Key extends keyof T> = NonNullable<T[Key]>;
/** `T`, in which the keys of `Types` have those types. */
type With<T, Types> = { [Key in keyof T]: Key extends keyof Types ? Types[Key] : T[Key] };
type WithInputs<T, Keys extends keyof T> = With<T, { [Key in Keys]-?: pulumi.Input<NonNullable<T[Key]>> }>;
type Named<T> = Readonly<Record<string, T>>;

type TextMap = pulumi.Input<Named<pulumi.Input<string>>>;
/** A map, with Outputs anywhere in it, or YAML text. */
type Values = pulumi.Input<string> | pulumi.Input<Named<unknown>>;

/** Outputs may be anywhere in it, but for the fields that name an object. */
interface PatchFields {
  readonly [field: string]: unknown;
  readonly apiVersion?: string;
  readonly kind?: string;
  readonly metadata?: pulumi.Input<{
    readonly [field: string]: unknown;
    readonly name?: string;
    readonly namespace?: string;
  }>;
}

type Edge = Section<SettingsInput, "edge">;
type Patches = readonly With<
  Section<Edge, "patches">[number],
  { patch: pulumi.Input<string> | pulumi.Input<PatchFields> }
>[];

type AddonInput = With<
  Exclude<Section<SettingsInput, "addons">[string], boolean>,
  { values: Values; secretValues: Values; patches: Patches }
>;

type EdgeInput = With<
  Edge,
  {
    publicIp: WithInputs<Section<Edge, "publicIp">, "name" | "resourceGroup">;
    serviceAnnotations: TextMap;
    ingressAnnotations: TextMap;
    patches: Patches;
  }
>;

type Site = Section<SettingsInput, "https">;
type Acme = Section<Site, "acme">;
/** One level of JSON, and so no Output. A recursive type would be too deep for the types that users derive from ours. */
type Plain<Item> = string | number | boolean | null | undefined | readonly Item[] | Named<Item>;
type SiteAcme = With<
  Acme,
  { caBundle: pulumi.Input<string>; secrets: Named<TextMap>; dns01: Named<Plain<Plain<Plain<Plain<unknown>>>>> }
>;
type DefaultAcme = With<
  SiteAcme,
  {
    email: pulumi.Input<string>;
    dns01: Named<unknown>;
    externalAccountBinding: WithInputs<Section<Acme, "externalAccountBinding">, "keyID">;
  }
>;

type SiteInput<AcmeInput> = With<
  Site,
  {
    acme: AcmeInput;
    certificate: WithInputs<Section<Site, "certificate">, "crt" | "key">;
    trustBundle: pulumi.Input<string>;
    azureDns: WithInputs<Section<Site, "azureDns">, "zone" | "resourceGroup">;
  }
>;

type Cluster = SettingsInput["cluster"];
type Aks = WithInputs<Section<Cluster, "aks">, "name" | "resourceGroup" | "subnetId">;

export type SettingsInputs = With<
  Omit<SettingsInput, "kubeconfig">,
  {
    cluster: Pick<Cluster, "policies"> &
      ({ readonly context: string; readonly aks?: never } | { readonly aks: Aks; readonly context?: never });
    addons: Named<boolean | AddonInput>;
    edge: EdgeInput;
    edges: Named<EdgeInput>;
    https: SiteInput<DefaultAcme>;
    sites: Named<SiteInput<SiteAcme>>;
    identities: Named<WithInputs<Section<SettingsInput, "identities">[string], "resourceGroup">>;
    grants: readonly GrantInput[];
    tags: TextMap;
    imageRegistry: pulumi.Input<string>;
  }
>;
