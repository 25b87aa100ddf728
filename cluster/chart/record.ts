/** A chart's present revision, in a Secret in its namespace. The program writes it, and the runner reads it. */
import { promisify } from "node:util";
import { brotliCompress, brotliDecompress, constants } from "node:zlib";
import { Failure } from "../../errors/failure";
import { textAt } from "../../kube/fields";
import { annotationOf, type KubeObject, nameOf, type ObjectRef } from "../../kube/object";
import { type ChartRecord, type RecordContent, type RecordRef, type Stage, stageSchema } from "../../plan/chart/record";
import type { Client, ClusterReader } from "../api/client";

const TYPE = "cluster-addons/chart-revision";
const FORMAT = 1;
/** `<project>/<stack>/<add-on>`. It is not the owner mark, which would say that the Secret is in the stack's state. */
const OWNER = "cluster-addons/revision-of";
const ID = "cluster-addons/id";
const STAGE = "cluster-addons/stage";
const LARGEST_BYTES = 1_000_000;
/** CRDs repeat themselves at long distances, which gzip's window misses. */
const COMPRESSION = { params: { [constants.BROTLI_PARAM_QUALITY]: 5, [constants.BROTLI_PARAM_LGWIN]: 24 } };

export function secretOf({ namespace, release }: RecordRef): ObjectRef {
  return { apiVersion: "v1", kind: "Secret", namespace, name: `cluster-addons.chart.${release}` };
}

export async function readRecord(client: ClusterReader, ref: RecordRef): Promise<ChartRecord | undefined> {
  const secret = await client.get(secretOf(ref));
  return secret && decode(secret);
}

/** The records in a namespace that have one of these owners. */
export async function findRecords(
  client: ClusterReader,
  namespace: string,
  owners: readonly string[],
): Promise<ChartRecord[]> {
  const secrets = await client.list({ apiVersion: "v1", kind: "Secret", namespace, fieldSelector: `type=${TYPE}` });
  return Promise.all(secrets.filter((secret) => owners.includes(annotationOf(secret, OWNER) ?? "")).map(decode));
}

async function decode(secret: KubeObject): Promise<ChartRecord> {
  const packed = textAt(secret, "data", `revision.v${FORMAT}`);
  const stage = stageSchema.safeParse(annotationOf(secret, STAGE));
  const content: RecordContent | Error = await promisify(brotliDecompress)(Buffer.from(packed ?? "", "base64"))
    .then((text) => JSON.parse(text.toString()))
    .catch((error: Error) => error);
  if (content instanceof Error || !stage.success) {
    throw new Failure(
      "bad-input",
      `${nameOf(secret)} is damaged, or a later release of cluster-addons wrote it.`,
      "use that release. Otherwise delete the Secret: the next run renders an upgrade, and keeps the passwords that are in the cluster.",
    );
  }
  return {
    ...content,
    id: annotationOf(secret, ID) ?? "",
    owner: annotationOf(secret, OWNER) ?? "",
    stage: stage.data,
  };
}

/** Throws where the record would not fit in a Secret. */
export async function encodeRecord(ref: RecordRef, { id, owner, stage, ...content }: ChartRecord): Promise<KubeObject> {
  const packed = await promisify(brotliCompress)(JSON.stringify(content), COMPRESSION);
  if (packed.length > LARGEST_BYTES) {
    throw new Failure(
      "bad-input",
      `The release ${ref.release} renders to ${packed.length} bytes when compressed, and the limit is 1 MB.`,
      "turn off a part of the chart, and install that part as another add-on.",
    );
  }
  const { apiVersion, kind, name, namespace } = secretOf(ref);
  const metadata = { name, namespace, annotations: { [ID]: id, [OWNER]: owner, [STAGE]: stage } };
  return { apiVersion, kind, metadata, type: TYPE, data: { [`revision.v${FORMAT}`]: packed.toString("base64") } };
}

export function setStage(client: Client, ref: RecordRef, stage: Stage): Promise<void> {
  return client.patch(secretOf(ref), { metadata: { annotations: { [STAGE]: stage } } });
}

/** Leaves the record's ID, owner and stage as they are. */
export async function rewriteContent(client: Client, ref: RecordRef, record: ChartRecord): Promise<void> {
  await client.patch(secretOf(ref), { data: (await encodeRecord(ref, record)).data });
}
