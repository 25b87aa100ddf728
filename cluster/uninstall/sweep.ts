/** Finds and removes what calls a Service that is about to be deleted. */
import { holdingsOf } from "../../kube/managed-fields";
import { type KubeObject, nameOf, type ObjectRef, refTo } from "../../kube/object";
import { progressing, type Waiting } from "../../kube/verdict";
import { ApiError, FORBIDDEN, ifAllowed } from "../api/api-error";
import type { Query } from "../api/client";
import type { Session } from "../wait/session";
import { CRDS, disarming } from "./conversions";
import { REGISTRATION_KINDS, type Removal, removalOf } from "./registrations";

const NOT_FOUND = 404;

/** It may run many times, and reports each line once. `owner` is the mark of the add-on that has the Services. */
export class Sweep {
  private readonly reported = new Set<string>();

  constructor(
    private readonly session: Session,
    private readonly services: readonly ObjectRef[],
    private readonly owner: string,
  ) {}

  async find(): Promise<Removal[]> {
    const found = await Promise.all(
      REGISTRATION_KINDS.map((kind) => this.collect(kind, (object) => removalOf(object, this.services, this.owner))),
    );
    return found.flat();
  }

  /** Removes the webhooks and APIServices, and returns those that would have blocked requests. */
  async removeRegistrations(): Promise<KubeObject[]> {
    const { client } = this.session;
    const removals = await this.find();
    for (const { object, write, words } of removals) {
      if (write === "delete") await client.delete(object);
      else if (write !== "none") await unlessGone(client.patch(refTo(object), write.patch));
      this.report(words);
    }
    return removals.filter(({ blocks }) => blocks).map(({ object }) => object);
  }

  async disarmCrds(): Promise<void> {
    const changes = await this.collect(CRDS, (crd) => {
      const [found] = this.services.flatMap((service) => disarming(crd, service) ?? []);
      return found && { ref: refTo(crd), ...found };
    });
    for (const { ref, patch, words } of changes) {
      await unlessGone(this.session.client.patch(ref, patch));
      this.report(words);
    }
  }

  /** Page by page, since a cluster's CRDs may be hundreds of megabytes. */
  private async collect<T>(query: Query, pick: (object: KubeObject) => T | undefined): Promise<T[]> {
    const found: T[] = [];
    const read = async (): Promise<void> => {
      for await (const page of this.session.client.pages(query)) found.push(...page.flatMap((one) => pick(one) ?? []));
    };
    if ((await ifAllowed(read())) === FORBIDDEN) {
      const services = this.services.map(nameOf).join(", ");
      this.report(`This user may not list ${query.kind} objects. Check by hand that none calls ${services}.`);
    }
    return found;
  }

  private report(line: string): void {
    if (!this.reported.has(line)) this.session.wait.report(line);
    this.reported.add(line);
  }
}

/** For what a sweep has just removed. If the wait ends on this verdict, it has come back every time. */
export function mayReturn(objects: readonly KubeObject[]): Waiting {
  const lines = objects.map((object) => {
    const writers = holdingsOf(object).filter(({ manager }) => manager.role !== "us" && !manager.subresource);
    const names = [...new Set(writers.map(({ manager }) => manager.name))];
    return `${names.join(" or ") || "its controller"} may register ${nameOf(object)} again`;
  });
  return progressing(lines.join("\n"), "stop whatever keeps registering it, then run the same command again.");
}

async function unlessGone(write: Promise<void>): Promise<void> {
  try {
    await write;
  } catch (error) {
    if (!(error instanceof ApiError && error.status === NOT_FOUND)) throw error;
  }
}
