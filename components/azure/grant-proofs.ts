/** The proofs of the grants that have `prove`: one Command for each principal. */
import type { Command } from "@pulumi/command/local";
import * as pulumi from "@pulumi/pulumi";
import type { ProvedGrant } from "../../azure/grant-trials";
import { lastPartOf } from "../../azure/ids";
import { type Prover, TRIAL_IMAGE } from "../../cluster/grant/trial-pod";
import type { Task } from "../../cluster/tasks/table";
import type { GrantProof, GrantScope } from "../../config/azure/grant-targets/target";
import { KUBELET } from "../../config/azure/values";
import type { GrantOutput } from "../../config/outputs";
import { digestOf } from "../../kube/digest";
import type { AddonPlan } from "../../plan/addon/addon-plan";
import { addonsWith, type Plan } from "../../plan/stack";
import { mirrored } from "../../transforms/images";
import { type Placement, placePodSpec } from "../../transforms/placement";
import type { Cluster } from "../cluster";
import { resultOf, runnerCommand } from "../runner-command";
import type { Azure } from "./azure";

/** How long Azure says that a new role may take to work. A proof gets this on top of `timeoutSeconds`. */
const PROPAGATION_SECONDS = 600;

export class GrantProofs {
  /** By principal. */
  private readonly commands = new Map<string, Command>();

  constructor(
    private readonly name: string,
    private readonly cluster: Cluster,
    private readonly plan: Plan,
    private readonly azure: Azure,
  ) {}

  /** The proofs for the ServiceAccounts that this add-on makes. They start after `after`, and run where its pods do. */
  ofAddon(addon: AddonPlan, after: readonly pulumi.Resource[]): pulumi.Resource[] {
    const entry = this.plan.settings.addons[addon.name];
    const held = Object.entries(this.plan.settings.identities).filter(([identity, { serviceAccount }]) => {
      const [namespace, name] = serviceAccount.split("/");
      const isNamed = typeof entry === "object" && entry.identity === identity;
      return isNamed || addonsWith(this.plan, "ServiceAccount", name, namespace).includes(addon.name);
    });
    return held.flatMap(([identity]) => this.prove(identity, addon.placement, addon.timeoutSeconds, after) ?? []);
  }

  /** Any add-on's images may come from the registries that the kubelet is to pull from. */
  ofKubelet(): pulumi.Resource[] {
    const { placement, timeoutSeconds } = this.plan.settings;
    const command = this.prove(KUBELET, placement, timeoutSeconds, []);
    return command ? [command] : [];
  }

  /** Call it after the add-ons: it also starts each proof that none of them has started. */
  outputs(): pulumi.Output<GrantOutput>[] {
    const { placement, timeoutSeconds } = this.plan.settings;
    return this.azure.grants.map(({ to, proof, output }) => {
      const command = proof && this.prove(to, placement, timeoutSeconds, []);
      const proved = command ? resultOf(command).apply((result) => result === true) : false;
      return pulumi.all([output, proved]).apply(([grant, proved]) => ({ ...grant, proved }));
    });
  }

  private prove(
    to: string,
    placement: Placement,
    timeoutSeconds: number,
    after: readonly pulumi.Resource[],
  ): Command | undefined {
    const made = this.azure.grants.flatMap(({ proof, ...grant }) =>
      grant.to === to && proof ? [{ ...grant, proof }] : [],
    );
    if (made.length === 0 || this.commands.has(to)) return this.commands.get(to);
    const grants = made.map(({ scope, proof }) => scope.apply((known) => provedGrant(known, proof)));
    const task = pulumi
      .all([this.proverOf(to, placement), pulumi.all(grants)])
      .apply(([prover, grants]): Task => ({ do: "prove-grants", to, prover, grants }));
    const assignments = made.map(({ resource }) => resource);
    const command = runnerCommand(
      `${this.name}-proof-${to}`,
      {
        cluster: this.cluster,
        task,
        triggers: assignments.map(({ id }) => id),
        timeoutSeconds: timeoutSeconds + PROPAGATION_SECONDS,
      },
      { parent: this.azure, dependsOn: [...after, ...assignments] },
    );
    this.commands.set(to, command);
    return command;
  }

  private proverOf(to: string, placement: Placement): pulumi.Input<Prover> {
    const { imageRegistry } = this.plan.settings;
    const id = digestOf([this.cluster.stack, this.name, to]).slice(0, 12);
    const common = {
      id,
      image: imageRegistry ? mirrored(TRIAL_IMAGE, imageRegistry) : TRIAL_IMAGE,
      placement: placePodSpec({ nodeSelector: { "kubernetes.io/os": "linux" } }, placement),
    };
    const identity = this.azure.identities[to];
    // The kubelet's pod gets a ServiceAccount of its own, since that of a namespace may have a pull secret.
    if (!identity) return { ...common, namespace: "default", serviceAccount: `cluster-addons-proof-${id}` };
    return identity.apply(({ clientId, tenantId, serviceAccount: whole }): Prover => {
      const [namespace = "", serviceAccount = ""] = whole.split("/");
      return { ...common, namespace, serviceAccount, identity: { clientId, tenantId } };
    });
  }
}

function provedGrant({ id, role, endpoint = "", item }: GrantScope, proof: GrantProof): ProvedGrant {
  return { label: `${role.name} on ${lastPartOf(id)}`, ...proof, endpoint, item };
}
