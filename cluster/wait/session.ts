import { Client, type ClusterReader } from "../api/client";
import type { Connection } from "../api/kubeconfig";
import { openTransport } from "../api/transport";
import { type Network, systemNetwork } from "./network";
import { systemClock, Wait } from "./wait";

/** All the I/O of one check. Its requests and its sleeps share a deadline. */
export interface Session {
  readonly client: Client;
  readonly network: Network;
  readonly wait: Wait;
}

/** What the preflight, the program's look and `status` get. */
export interface ReadOnlySession extends Omit<Session, "client"> {
  readonly client: ClusterReader;
}

export async function openSession(
  connection: Connection,
  timeoutSeconds: number,
  report: (line: string) => void,
): Promise<Session> {
  const msLeft = (): number => wait.msLeft();
  const client = new Client(await openTransport(connection, msLeft));
  const wait = new Wait(systemClock, timeoutSeconds, report);
  return { client, network: systemNetwork(msLeft), wait };
}

/** Opens sessions that share one connection, so that a credential plugin runs once for them all. */
export async function sharedSessions(connection: Connection, timeoutSeconds: number): Promise<() => ReadOnlySession> {
  const client = new Client(await openTransport(connection, () => timeoutSeconds * 1000));
  return () => {
    const wait = new Wait(systemClock, timeoutSeconds, () => {});
    return { client, network: systemNetwork(() => wait.msLeft()), wait };
  };
}
