// A program of somebody else's, whose values come from another of its resources.
import { local } from "@pulumi/command";
import * as k8s from "@pulumi/kubernetes";
import * as pulumi from "@pulumi/pulumi";
import { ClusterAddons, placementTransformation } from "cluster-addons";

export = async () => {
  const host = new pulumi.Config().require("host");
  const { stdout } = new local.Command("database", { create: `printf ${host}` });
  const [password, token] = ["password", "token"].map((key) => pulumi.secret(stdout.apply(() => `hunter2-${key}`)));
  const metadata = { annotations: { host: stdout, token } };
  const platform = await ClusterAddons.create("platform", {
    cluster: { context: "sandbox" },
    placement: { pool: "system" },
    addons: {
      shop: {
        chart: "./chart",
        namespace: "shop",
        values: { database: { url: pulumi.interpolate`postgres://${stdout}`, password } },
        patches: [{ target: { kind: "Deployment" }, patch: { metadata } }],
      },
      sized: { chart: "./chart", namespace: "sized", values: { replicas: stdout.apply(() => 2) } },
    },
  });
  new k8s.helm.v4.Chart(
    "own",
    { chart: "./chart", namespace: "default", skipAwait: true },
    {
      provider: platform.cluster.provider,
      transformations: [
        placementTransformation({ tolerations: [{ key: "workload", operator: "Exists" }], nodeSelector: {} }),
      ],
    },
  );
};
