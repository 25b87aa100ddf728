import * as pulumi from "@pulumi/pulumi";
import { outageRetries } from "../cluster/wait/outage";
import { openSession } from "../cluster/wait/session";
import { warn } from "./messages";

export interface OutageArgs {
  readonly context: string;
  readonly kubeconfig?: pulumi.Input<string>;
  readonly timeoutSeconds: number;
}

/** Makes Pulumi repeat a write that met an outage of the API server or a webhook. A preview writes nothing, and Pulumi's mocks take no hooks. */
export function outageHooks(name: string, args: OutageArgs): pulumi.ResourceHookBinding | undefined {
  if (pulumi.runtime.isDryRun() || !pulumi.runtime.hasEngine()) return undefined;
  const { context, timeoutSeconds } = args;
  const kubeconfig = new Promise<string>((resolve) => pulumi.output(args.kubeconfig ?? "").apply(resolve));
  const shouldRetry = outageRetries(async () =>
    openSession({ context, kubeconfig: await kubeconfig }, timeoutSeconds, warn),
  );
  return { onError: [new pulumi.ErrorHook(`${name}-outage-${context}`, ({ errors }) => shouldRetry(errors))] };
}
