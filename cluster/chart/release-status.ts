/** What `status` says of a chart's release. */
import { nameOf } from "../../kube/object";
import { failed, ready } from "../../kube/verdict";
import { expiryWarning } from "../../plan/chart/certificates";
import { dueEvents } from "../../plan/chart/events";
import type { ChartRecord, RecordRef } from "../../plan/chart/record";
import type { Finding } from "../tasks/descriptor";
import { secretOf } from "./record";

const DAY_MS = 86_400_000;

export function releaseFinding(ref: RecordRef, record: ChartRecord | undefined, now: Date): Finding {
  const check = `the release ${ref.namespace}/${ref.release}`;
  if (!record) {
    const remedy = "run pulumi up. It runs the upgrade hooks, and keeps the passwords that are in the cluster.";
    return { check, verdict: failed(`${nameOf(secretOf(ref))} is missing`, remedy) };
  }
  const { revision, finishedHooks, stage } = record;
  if (stage === "uninstalling" || stage === "pre-delete-done") {
    return { check, verdict: failed("its uninstall has begun", "finish it, or run pulumi up to install it again.") };
  }
  const [due] = dueEvents(revision, finishedHooks, stage);
  if (due) return { check, verdict: failed(`its ${due.event} hooks have not passed`, "run pulumi up.") };
  const { certificates, chart, number } = revision;
  const msLeft = certificates && Date.parse(certificates.notAfter) - now.getTime();
  const daysLeft = msLeft === undefined ? undefined : Math.floor(msLeft / DAY_MS);
  const warning = expiryWarning(ref.release, certificates, now);
  if (warning && msLeft !== undefined && msLeft <= 0)
    return { check, verdict: failed(warning, "run pulumi up."), daysLeft };
  const detail = `${chart.name} ${chart.version}, revision ${number}`;
  return { check, verdict: ready(warning ? `${detail}\nwarning: ${warning}` : detail), daysLeft };
}
