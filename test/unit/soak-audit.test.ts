// The soak's checks must be able to fail.
import { expect, test } from "vitest";
import { Audit } from "../soak/life/audit";
import { STEPS } from "../soak/life/steps";

const [UPGRADE, DESTROY] = [STEPS.find(({ name }) => name === "upgrade"), STEPS.at(-1)];

test.each([
  ["pre-upgrade post-upgrade", false, true],
  ["pre-upgrade pre-upgrade post-upgrade", true, true],
  ["pre-upgrade pre-upgrade post-upgrade", false, false],
  ["pre-upgrade post-upgrade pre-upgrade", true, false],
  ["pre-install post-upgrade", true, false],
  ["pre-upgrade", true, false],
])("an upgrade with the hooks %s, repeated: %s, passes: %s", (events, wasRepeated, passes) => {
  const placements = () => events.split(" ").map((event) => ({ labels: { hook: `shop.${event}` } }));
  const check = () => new Audit({ kubelet: { placements } }).hooks(UPGRADE, wasRepeated);
  if (passes) expect(check).not.toThrow();
  else expect(check).toThrow("the hooks that ran");
});

const volume = (uid) => ({ metadata: { uid }, status: { phase: "Bound" } });
const marked = { kind: "Role", metadata: { name: "a", annotations: { "cluster-addons/owner": "p/s/shop" } } };

test.each([
  ["a claim that was made anew", { volumes: [1, 2, 3, 5] }, "claims and volumes"],
  ["a lost claim", { volumes: [1, 2, 3] }, "claims and volumes"],
  ["an object that is left", { objects: [marked] }, "left behind"],
  ["a load balancer that is left", { count: 1 }, "load balancers"],
])("a destroy fails for %s", async (_, fault, message) => {
  const cluster = { volumes: [1, 2, 3, 4], objects: [], count: 0 };
  const list = async (kinds) => (kinds === "pvc,pv" ? cluster.volumes.map(volume) : cluster.objects);
  const audit = new Audit({ list, loadBalancer: cluster });
  await audit.cluster(DESTROY);
  Object.assign(cluster, fault);
  await expect(audit.cluster(DESTROY)).rejects.toThrow(message);
});
