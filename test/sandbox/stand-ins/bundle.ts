import { join } from "node:path";
import { build } from "esbuild";

const ENTRY_POINTS = {
  "pulumi-language-nodejs": "pulumi/language-host.ts",
  "pulumi-resource-command": "pulumi/command-provider.ts",
  "pulumi-resource-azure-native": "azure/provider.ts",
  "nginx-controller": "ingress-nginx/controller.ts",
  "nginx-certgen": "ingress-nginx/certgen.ts",
  hnc: "hnc.ts",
  "prometheus-operator": "prometheus-operator.ts",
  echo: "echo.ts",
  protocols: "protocols.ts",
  // No stand-in: the example itself, bundled as it is for its image.
  "example-app": "../../../examples/app/server.ts",
};

export type StandInProgram = keyof typeof ENTRY_POINTS;
export type Bundles = (program: StandInProgram) => string;

/** Compiles the stand-ins that run as processes into one file each: they start fast, and need no node_modules. */
export async function bundleStandIns(folder: string): Promise<Bundles> {
  await build({
    absWorkingDir: __dirname,
    entryPoints: ENTRY_POINTS,
    alias: { "cluster-addons/outputs": "../../../config/outputs.ts" },
    outdir: folder,
    bundle: true,
    platform: "node",
    minifyWhitespace: true,
    logLevel: "error",
  });
  return (program) => join(folder, `${program}.js`);
}
