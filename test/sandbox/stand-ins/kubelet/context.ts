// Part of the kubelet stand-in: what all of its pods share.
import type { V1ConfigMap, V1Secret } from "@kubernetes/client-node";
import type { Api } from "../../cluster/api";
import type { Informer } from "../../cluster/informer";
import type { Workspace } from "../../workspace";
import type { Bundles } from "../bundle";

export interface KubeletContext {
  api: Api;
  workspace: Workspace;
  bundles: Bundles;
  secrets: Informer<V1Secret>;
  configMaps: Informer<V1ConfigMap>;
  isHeld(image: string): boolean;
  pullFailure(image: string): string | undefined;
  /** The CAs that every image has, as PEM. */
  trusted: readonly string[];
}
