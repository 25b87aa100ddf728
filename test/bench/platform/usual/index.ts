// The usual way: a Chart for each chart, dependsOn, and the provider's own waiting.

import * as k8s from "@pulumi/kubernetes";
import * as pulumi from "@pulumi/pulumi";
import type { Chart } from "../charts";

const config = new pulumi.Config();
const provider = new k8s.Provider("cluster", { context: config.require("context") });
const installed = new Map<string, pulumi.Resource>();

for (const { name, path, namespace, values, dependsOn } of config.requireObject<Chart[]>("charts")) {
  const { metadata } = new k8s.core.v1.Namespace(name, { metadata: { name: namespace } }, { provider });
  const options = { provider, dependsOn: dependsOn.map((needed) => installed.get(needed)) };
  installed.set(name, new k8s.helm.v4.Chart(name, { chart: path, name, namespace: metadata.name, values }, options));
}
