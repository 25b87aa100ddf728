// Stand-in for public DNS and for the cluster's DNS. It passes questions about the DNS-01 zone on to BIND.
import { createSocket } from "node:dgram";
import { once } from "node:events";
import { createServer, isIPv4, isIPv6, type Socket } from "node:net";
import type { V1Service } from "@kubernetes/client-node";
import { addressIn, BIND_ADDRESS, NAME_SERVER_RANGE, RESOLVER_ADDRESS, UNCACHED_DNS_ADDRESS } from "../addresses";
import type { Informer } from "../cluster/informer";
import { startCachingResolver } from "../edge/caching-resolver";
import { listen } from "../servers";
import type { Workspace } from "../workspace";
import { type Answer, RECORD_TYPES, readQuestion, withLength, writeMessage, writeReply } from "./dns-messages";
import { answersIn, type DnsRecords, replyOfZone } from "./dns-zones";

const MAX_ALIASES = 8;
const FORWARD_TIMEOUT_MILLISECONDS = 5000;
const SET_BY_TESTS = [RECORD_TYPES.A, RECORD_TYPES.AAAA, RECORD_TYPES.CNAME, RECORD_TYPES.CAA];

export type { DnsRecords };

export interface Dns {
  /** Replaces a host's records, at once. `*.example.test` covers the names one level below. */
  set(host: string, records: DnsRecords): void;
  clear(host: string): void;
  /** With `cachingDns`: gives a domain a name server of its own. The root and `test` have one from the start. */
  delegate(zone: string): Promise<void>;
  /** With `cachingDns`: the zones' servers answer only the resolver, as behind a firewall. Returns what ends that. */
  blockZones(): () => void;
  /** Makes the resolver forget all that it has cached. */
  flush(): Promise<void>;
}

export interface DnsOptions {
  bindZone?: string;
  /** Puts a real caching resolver in front. The CA is not behind it. */
  caching?: boolean;
}

/** Undefined sends no reply. */
type Answerer = (query: Buffer, client: string | undefined) => Promise<Buffer | undefined>;

const normalize = (host: string) => host.toLowerCase().replace(/\.$/, "");

export async function startDns(
  workspace: Workspace,
  services: Informer<V1Service>,
  { bindZone, caching = false }: DnsOptions = {},
): Promise<Dns> {
  const table = new Map<string, DnsRecords>();
  const servers = new Map<string, string>();
  let blocked = false;

  function lookUp(name: string): DnsRecords | undefined {
    const [, service, namespace] = /^([^.]+)\.([^.]+)\.svc\.cluster\.local$/.exec(name) ?? [];
    const address = service && services.get(namespace, service)?.spec?.clusterIP;
    if (address && isIPv4(address)) return { a: [address] };
    return table.get(name) ?? table.get(name.replace(/^[^.]+/, "*"));
  }

  async function answer(query: Buffer): Promise<Buffer> {
    const question = readQuestion(query);
    const isOurs = SET_BY_TESTS.includes(question.type);
    const inBindZone = bindZone !== undefined && `.${question.name}`.endsWith(`.${bindZone}`);
    if (inBindZone && !(isOurs && lookUp(question.name))) return askBind(query);
    const { answers, nameExists } = resolve(question.name, question.type, lookUp);
    return writeReply(query, question, answers, nameExists);
  }

  async function delegate(zone: string): Promise<void> {
    if (!caching) throw new Error("Zones need startSandbox({ cachingDns: true }).");
    const address = addressIn(NAME_SERVER_RANGE, servers.size + 1);
    servers.set(zone, address);
    await serve(workspace, address, async (query, client) => {
      if (blocked && client !== RESOLVER_ADDRESS) return undefined;
      const question = readQuestion(query);
      const zones = { servers, lookUp, names: () => [...table.keys()] };
      return writeMessage(query, question, replyOfZone(zone, question, zones));
    });
  }

  await serve(workspace, UNCACHED_DNS_ADDRESS, answer);
  let flush = async (): Promise<void> => {};
  if (caching) {
    for (const zone of ["", "test"]) await delegate(zone);
    flush = await startCachingResolver(
      workspace,
      addressIn(NAME_SERVER_RANGE, 1),
      ["cluster.local", bindZone ?? []].flat(),
    );
  } else await serve(workspace, RESOLVER_ADDRESS, answer);

  return {
    set(host, { a = [], aaaa = [], cname, caa = [] }) {
      const wrong = [...a.filter((address) => !isIPv4(address)), ...aaaa.filter((address) => !isIPv6(address))];
      if (wrong.length > 0) throw new Error(`${host}: ${wrong.join(", ")} does not fit its record type.`);
      if (cname && a.length + aaaa.length + caa.length > 0) throw new Error(`${host}: a CNAME allows no other record.`);
      table.set(normalize(host), { a, aaaa, caa, cname: cname && normalize(cname) });
    },
    clear: (host) => void table.delete(normalize(host)),
    delegate: (zone) => delegate(normalize(zone)),
    flush,
    blockZones() {
      blocked = true;
      return () => {
        blocked = false;
      };
    },
  };
}

async function serve(workspace: Workspace, host: string, answer: Answerer): Promise<void> {
  const report = (error: unknown) => workspace.log(`dns: ${error}`);
  const udp = createSocket("udp4", (query, { port, address }) => {
    answer(query, address)
      .then((reply) => reply && udp.send(reply, port, address))
      .catch(report);
  });
  await once(udp.bind(53, host), "listening");
  workspace.onStop(() => udp.close());
  const tcp = createServer((socket) => void serveTcp(socket, answer).catch(report));
  workspace.onStop(await listen(tcp, host, 53));
}

function resolve(firstName: string, type: number, lookUp: (name: string) => DnsRecords | undefined) {
  const answers: Answer[] = [];
  let name = firstName;
  let records = lookUp(name);
  while (records?.cname && answers.length < MAX_ALIASES) {
    answers.push({ name, type: "CNAME", value: records.cname });
    if (type === RECORD_TYPES.CNAME) break;
    name = records.cname;
    records = lookUp(name);
  }
  return { answers: [...answers, ...answersIn(records, name, type)], nameExists: records !== undefined };
}

async function serveTcp(socket: Socket, answer: Answerer): Promise<void> {
  let pending = Buffer.alloc(0);
  for await (const chunk of socket) {
    pending = Buffer.concat([pending, chunk]);
    while (pending.length >= 2 && pending.length >= 2 + pending.readUInt16BE(0)) {
      const end = 2 + pending.readUInt16BE(0);
      const reply = await answer(pending.subarray(2, end), socket.remoteAddress);
      if (reply) socket.write(withLength(reply));
      pending = pending.subarray(end);
    }
  }
}

async function askBind(query: Buffer): Promise<Buffer> {
  const socket = createSocket("udp4");
  try {
    socket.send(query, 53, BIND_ADDRESS);
    const [reply] = await once(socket, "message", { signal: AbortSignal.timeout(FORWARD_TIMEOUT_MILLISECONDS) });
    return reply;
  } finally {
    socket.close();
  }
}
