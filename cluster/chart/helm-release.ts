/** Helm's own record of a release: one Secret for each revision. */
import { promisify } from "node:util";
import { gunzip } from "node:zlib";
import * as z from "zod";
import { Failure, messageOf } from "../../errors/failure";
import { textAt } from "../../kube/fields";
import { isKubeObject, type KubeObject, nameOf } from "../../kube/object";
import { readYaml } from "../../kube/yaml";
import type { HelmRelease } from "../../plan/chart/chart-cluster";
import type { RecordRef } from "../../plan/chart/record";
import type { ClusterReader } from "../api/client";

const LARGEST_BYTES = 128 * 1024 * 1024;

const releaseSchema = z.object({
  version: z.number(),
  info: z.object({ status: z.string() }),
  chart: z.object({ metadata: z.object({ name: z.string(), version: z.string() }) }),
  config: z.record(z.string(), z.unknown()).nullish(),
  manifest: z.string().default(""),
  hooks: z.array(z.object({ manifest: z.string() })).nullish(),
});

/** The oldest first. */
export async function helmSecrets(client: ClusterReader, { namespace, release }: RecordRef): Promise<KubeObject[]> {
  const secrets = await client.list({
    apiVersion: "v1",
    kind: "Secret",
    namespace,
    labelSelector: `owner=helm,name=${release}`,
  });
  const revisionOf = (secret: KubeObject): number => Number(textAt(secret, "metadata", "labels", "version"));
  return secrets.toSorted((a, b) => revisionOf(a) - revisionOf(b));
}

/** Undefined also where only the history of an uninstalled release is left. */
export async function readHelmRelease(client: ClusterReader, ref: RecordRef): Promise<HelmRelease | undefined> {
  const secret = (await helmSecrets(client, ref)).at(-1);
  if (!secret) return undefined;
  const { version, info, chart, config, manifest, hooks } = await decode(secret);
  if (info.status === "uninstalled") return undefined;
  const objects = [manifest, ...(hooks ?? []).map((hook) => hook.manifest)]
    .flatMap((text) => readYaml(text, nameOf(secret)))
    .map(({ value }) => value)
    .filter(isKubeObject);
  const uid = textAt(secret, "metadata", "uid") ?? "";
  return { uid, revision: version, status: info.status, chart: chart.metadata, values: config ?? {}, objects };
}

/** Helm stores gzipped JSON as base64 text, which the API encodes once more. */
async function decode(secret: KubeObject): Promise<z.output<typeof releaseSchema>> {
  const text = Buffer.from(textAt(secret, "data", "release") ?? "", "base64").toString();
  try {
    const json = await promisify(gunzip)(Buffer.from(text, "base64"), { maxOutputLength: LARGEST_BYTES });
    return releaseSchema.parse(JSON.parse(json.toString()));
  } catch (error) {
    // JSON.parse quotes the text, which may hold a password.
    const cause = error instanceof SyntaxError ? "it is not JSON" : messageOf(error);
    throw new Failure(
      "bad-input",
      `${nameOf(secret)} is not a release of Helm 3 or 4: ${cause}.`,
      "check that helm status can read it.",
    );
  }
}
