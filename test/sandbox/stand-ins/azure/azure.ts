// The Azure stand-in in a sandbox: ARM on loopback, for the provider plugin, and tied to the sandbox's cluster and DNS.

import { readFileSync } from "node:fs";
import { load } from "js-yaml";
import { listAt, textAt, valueAt } from "../../../../kube/fields";
import type { Workspace } from "../../workspace";
import type { Dns } from "../dns";
import type { LoadBalancer } from "../load-balancer";
import { balance, entraKubeconfig, kubeloginScript, withBackOff } from "./aks";
import { Arm } from "./arm";
import type { Stored } from "./directory";
import { serveArm } from "./rest";

/** The sandbox has a network of its own, so the port is free. */
const PORT = 8741;

const hostOf = ({ inputs }: Stored) => `${inputs.relativeRecordSetName}.${inputs.zoneName}`.replace(/^@\./, "");

export interface Azure {
  arm: Arm;
  url: string;
  /** The folder with the stand-in for kubelogin. */
  programs: string;
}

export async function startAzure(
  workspace: Workspace,
  cluster: { kubeconfig: string; token: string },
  dns: Dns,
  loadBalancer: LoadBalancer,
): Promise<Azure> {
  const arm = new Arm();
  arm.kubeconfig = entraKubeconfig(valueAt(load(readFileSync(cluster.kubeconfig, "utf8")), "clusters", 0, "cluster"));
  arm.newAddress = () => loadBalancer.addressOf("azure", crypto.randomUUID());
  const timers: NodeJS.Timeout[] = [];
  workspace.onStop(() => timers.forEach(clearTimeout));
  loadBalancer.cloud = withBackOff(
    arm,
    (service, leased) => balance(arm, dns, service, leased),
    (ms) => timers.push(setTimeout(() => void loadBalancer.setMode("ip"), ms + 100)),
  );
  arm.listeners.push(({ resource }) => {
    const { type } = resource;
    if (type !== "dns:RecordSet") return;
    // Of zones with one name, the one that was written last is taken to be delegated.
    const newest = arm.all(type).findLast((record) => hostOf(record) === hostOf(resource));
    dns.set(hostOf(resource), {
      a: listAt(newest?.inputs, "aRecords").flatMap((one) => textAt(one, "ipv4Address") ?? []),
    });
  });

  workspace.onStop(await serveArm(arm, PORT));
  workspace.write("azure-programs/kubelogin", kubeloginScript(cluster.token), 0o755);
  return { arm, url: arm.url, programs: workspace.mkdir("azure-programs") };
}
