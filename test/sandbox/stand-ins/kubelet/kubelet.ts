// Stand-in for the kubelets of all three nodes. It runs each known image as its real program, with no container engine.
import type { V1ConfigMap, V1Pod, V1Secret } from "@kubernetes/client-node";
import type { ControlPlane } from "../../cluster/control-plane";
import { Informer, keyOf } from "../../cluster/informer";
import type { Workspace } from "../../workspace";
import type { Bundles } from "../bundle";
import type { KubeletContext } from "./context";
import { pullFailureOf } from "./images";
import { serveLogs } from "./log-server";
import { Pod } from "./pod";

export interface Placement {
  namespace: string;
  name: string;
  node: string;
  labels: Record<string, string>;
  images: (string | undefined)[];
}

export interface Kubelet {
  /** Keeps containers whose image contains this text from starting, until the returned function is called. */
  hold(imageSubstring: string): () => void;
  /** Ends a pod's processes and marks it Failed, as an eviction does. */
  kill(namespace: string, podName: string): Promise<void>;
  /** A real kubelet shows a running pod a changed Secret only at its next sync, a minute or more later. */
  delayProjection(seconds: number): void;
  /** `why` gives the kubelet's words for each image that is not to be pulled. */
  failPulls(why: (image: string) => string | undefined): void;
  /** Puts a CA in the store of every container that starts from now on. */
  trust(certificate: string): void;
  /** Every pod that was ever bound to a node. */
  placements(): Placement[];
}

export async function startKubelet(workspace: Workspace, cluster: ControlPlane, bundles: Bundles): Promise<Kubelet> {
  const { api } = cluster;
  const [objects, secrets, configMaps] = await Promise.all([
    Informer.start<V1Pod>(api, "/api/v1/pods", workspace.log),
    Informer.start<V1Secret>(api, "/api/v1/secrets", workspace.log),
    Informer.start<V1ConfigMap>(api, "/api/v1/configmaps", workspace.log),
  ]);
  const holds = new Set<{ imageSubstring: string }>();
  const isHeld = (image: string) => [...holds].some(({ imageSubstring }) => image.includes(imageSubstring));
  const pullFailures = [pullFailureOf];
  const pullFailure = (image: string) => pullFailures.map((why) => why(image)).find(Boolean);
  const trusted: string[] = [];
  const context: KubeletContext = { api, workspace, bundles, secrets, configMaps, isHeld, pullFailure, trusted };
  const pods = new Map<string | undefined, Pod>();
  const placements: Placement[] = [];
  let projectionSeconds = 0;

  const find = (namespace: string, name: string) => pods.get(objects.get(namespace, name)?.metadata?.uid);

  function syncPods(): void {
    const bound = objects.all().filter(({ spec }) => spec?.nodeName);
    for (const object of bound) {
      const { uid, namespace = "", name = "", labels = {}, deletionGracePeriodSeconds } = object.metadata ?? {};
      if (!pods.has(uid)) {
        const { nodeName: node = "", initContainers = [], containers = [] } = object.spec ?? {};
        const images = [...initContainers, ...containers].map(({ image }) => image);
        placements.push({ namespace, name, node, labels, images });
        pods.set(uid, new Pod(context, object, placements.length));
      }
      if (deletionGracePeriodSeconds !== undefined) void pods.get(uid)?.remove(deletionGracePeriodSeconds);
    }
    const uids = new Set(bound.map(({ metadata }) => metadata?.uid));
    for (const [uid, pod] of pods) if (!uids.has(uid)) void pod.remove(0).then(() => pods.delete(uid));
  }

  function syncVolumes(): void {
    for (const pod of pods.values()) pod.refreshVolumes(projectionSeconds);
  }

  objects.onChange(syncPods);
  secrets.onChange(syncVolumes);
  configMaps.onChange(syncVolumes);
  workspace.onStop(await serveLogs(cluster.tls, find));
  workspace.onStop(async () => {
    for (const informer of [objects, secrets, configMaps]) informer.stop();
    await Promise.all([...pods.values()].map((pod) => pod.abandon()));
  });

  return {
    hold(imageSubstring) {
      const hold = { imageSubstring };
      holds.add(hold);
      return () => void holds.delete(hold);
    },
    async kill(namespace, name) {
      const pod = find(namespace, name);
      if (!pod) throw new Error(`No node runs the pod ${keyOf({ metadata: { namespace, name } })}.`);
      await pod.evict();
    },
    delayProjection(seconds) {
      projectionSeconds = seconds;
    },
    failPulls: (why) => void pullFailures.push(why),
    trust: (certificate) => void trusted.push(certificate),
    placements: () => [...placements],
  };
}
