/** The options that make up for what the azure-native provider does not do by itself. */
import * as pulumi from "@pulumi/pulumi";
import type { Subscription } from "./arm";

/** The provider replaces nothing when its subscription changes, so the resource would stay in the old one. */
export function inSubscription({ id, provider }: Subscription): pulumi.CustomResourceOptions {
  return { provider, replacementTrigger: id };
}

/**
 * In the preview of an update, as for a new tag, the provider forgets most of a resource's outputs. All that uses
 * them would then be shown as replaced. `live` is what Azure has now, for a resource that is not being replaced.
 */
export function knownInPreview<T extends string | undefined>(
  resource: pulumi.CustomResource,
  output: pulumi.Output<T>,
  live: T | undefined,
): pulumi.Output<T> {
  return live !== undefined && pulumi.runtime.isDryRun() ? resource.urn.apply((): T => live) : output;
}
