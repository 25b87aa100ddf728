/** Envoy Gateway's install.yaml, rendered as upstream renders it, from the charts in the Go module that the sandbox builds. */
import { createHash } from "node:crypto";
import { mkdir, readFile, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { execute } from "../processes";
import { type CacheEntry, cacheEntry } from "../tools/cache";
import { goDependencyFolder } from "../tools/go";
import { preparedRenderer } from "../tools/renderers";
import { ENVOY_GATEWAY } from "./releases";

export function assembledEnvoyGateway(): CacheEntry & { file: string } {
  const { version, sha256 } = ENVOY_GATEWAY;
  const entry = cacheEntry({
    name: "envoy-gateway-manifest",
    activity: `Assembling the manifest of Envoy Gateway ${version} from its Go module`,
    inputs: [sha256],
    async fill(folder, scratch) {
      const manifest = await render(version, scratch);
      const actual = createHash("sha256").update(manifest).digest("hex");
      if (actual !== sha256) {
        throw new Error(
          `The assembled manifest has the sha256 ${actual}, not ${sha256}.\n` +
            `Fix: check that test/sandbox/go/envoy-gateway has ${version}, or add ${ENVOY_GATEWAY.url} to the mirror folder as ${ENVOY_GATEWAY.path}.`,
        );
      }
      await mkdir(folder);
      await writeFile(join(folder, "install.yaml"), manifest);
    },
  });
  return { ...entry, file: join(entry.folder, "install.yaml") };
}

async function render(version: string, scratch: string): Promise<string> {
  const charts = join(await goDependencyFolder("envoy-gateway", "github.com/envoyproxy/gateway"), "charts");
  // Helm 4 leaves other blank lines between the documents.
  const helm = await preparedRenderer("helm3", "helm");
  const template = (chart: string, ...args: string[]) =>
    execute(helm, ["template", "eg", join(charts, chart), ...args], { env: { HOME: scratch } });

  const variables: Record<string, string> = {
    GatewayImage: `envoyproxy/gateway:${version}`,
    GatewayImagePullPolicy: "IfNotPresent",
  };
  const values = join(scratch, "values.yaml");
  const unfilled = await readFile(join(charts, "gateway-helm/values.tmpl.yaml"), "utf8");
  await writeFile(
    values,
    unfilled.replace(/\$\{(\w+)\}/g, (whole, name: string) => variables[name] ?? whole),
  );
  const crds = await template("gateway-crds-helm", "--set=crds.gatewayAPI.enabled=true,crds.envoyGateway.enabled=true");
  const controller = await template(
    "gateway-helm",
    "--namespace=envoy-gateway-system",
    `--values=${values}`,
    "--set=createNamespace=true,crds.enabled=false",
  );
  return crds + controller;
}
