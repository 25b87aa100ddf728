// Stand-in for the Prometheus operator. Its webhook admits everything, and it reports each Prometheus and Alertmanager
// as available. It makes no pods for them.

import { readFileSync } from "node:fs";
import { Api } from "../cluster/api";
import { Informer } from "../cluster/informer";
import { Reconciler } from "../cluster/reconciler";
import { serveAdmission } from "./admission";
import { flag } from "./flags";

const GROUP = "/apis/monitoring.coreos.com/v1";

async function report(api: Api, plural: string): Promise<void> {
  const objects = await Informer.start(api, `${GROUP}/${plural}`, console.error);
  const reporter = new Reconciler(async () => {
    for (const object of objects.all().filter((one) => !("status" in one))) {
      const { namespace, name, generation: observedGeneration } = object.metadata;
      const met = { status: "True", observedGeneration, lastTransitionTime: new Date() };
      const conditions = ["Available", "Reconciled"].map((type) => ({ type, ...met }));
      const counts = { replicas: 1, updatedReplicas: 1, availableReplicas: 1, unavailableReplicas: 0 };
      const status = { ...counts, paused: false, conditions };
      await api.send("PUT", `${GROUP}/namespaces/${namespace}/${plural}/${name}/status`, { ...object, status });
    }
  }, console.error);
  objects.onChange(reporter.request);
  await reporter.request();
}

async function main(): Promise<void> {
  const api = Api.inCluster();
  await Promise.all([report(api, "prometheuses"), report(api, "alertmanagers")]);
  const tls = { cert: readFileSync(flag("web.cert-file")), key: readFileSync(flag("web.key-file")) };
  serveAdmission(Number(flag("web.listen-address").split(":")[1]), tls, () => undefined);
}

main().catch((error) => {
  console.error(String(error));
  process.exit(1);
});
