import type { IncomingMessage, ServerResponse } from "node:http";
import { createServer, request } from "node:https";
import { buffer } from "node:stream/consumers";
import { NODE_ADDRESS } from "../addresses";
import type { KeyPair } from "../certificates";
import { listen } from "../servers";
import type { Workspace } from "../workspace";

const PATHS = { newOrder: "/order-plz", newAccount: "/sign-me-up", authorization: "/authZ/" };

interface Refusal {
  path: string;
  until?: Date;
  status: number;
  type: string;
  detail: string;
}

/** A TLS proxy in front of Pebble's API that adds the refusals of Let's Encrypt which Pebble lacks. */
export class AcmeFront {
  /** Pebble's log names an authorization only by its ID. */
  readonly hostsByAuthorization = new Map<string, string>();
  private readonly refusals = new Set<Refusal>();
  private refused = 0;

  constructor(
    private readonly tls: KeyPair,
    private readonly pebblePort: number,
  ) {}

  async listen(workspace: Workspace, port: number): Promise<void> {
    const server = createServer(this.tls, (incoming, outgoing) => {
      this.handle(incoming, outgoing).catch((error) => {
        workspace.log(`ACME proxy: ${incoming.url}: ${error}`);
        outgoing.destroy();
      });
    });
    workspace.onStop(await listen(server, NODE_ADDRESS, port));
  }

  readonly rateLimitOrders = (until: Date): (() => void) => {
    const time = `${until.toISOString().slice(0, 19).replace("T", " ")} UTC`;
    const detail = `too many new orders (300) from this account in the last 3h0m0s, retry after ${time}`;
    return this.refuse({ path: PATHS.newOrder, until, status: 429, type: "rateLimited", detail });
  };

  readonly pauseAccount = (): (() => void) => {
    const detail =
      "Your account is temporarily prevented from requesting certificates for these names and possibly others. " +
      "Please visit: https://portal.ca.test/sfe/v1/unpause?jwt=unpause-token";
    return this.refuse({ path: PATHS.newOrder, status: 429, type: "rateLimited", detail });
  };

  readonly refuseAccounts = (): (() => void) => {
    const detail = "Error creating new account :: contact email has forbidden domain";
    return this.refuse({ path: PATHS.newAccount, status: 400, type: "invalidContact", detail });
  };

  readonly refusedRequests = (): number => this.refused;

  private refuse(refusal: Refusal): () => void {
    this.refusals.add(refusal);
    return () => void this.refusals.delete(refusal);
  }

  private async handle(incoming: IncomingMessage, outgoing: ServerResponse): Promise<void> {
    const { url: path = "", method, headers } = incoming;
    const now = new Date();
    const refusal = [...this.refusals].find((one) => one.path === path && (!one.until || now < one.until));
    if (refusal) {
      const { status, type, detail, until } = refusal;
      this.refused++;
      if (until) outgoing.setHeader("retry-after", Math.ceil((until.getTime() - now.getTime()) / 1000));
      outgoing.writeHead(status, { "content-type": "application/problem+json" });
      outgoing.end(JSON.stringify({ type: `urn:ietf:params:acme:error:${type}`, detail, status }));
      return;
    }
    // Pebble builds its URLs from the Host header, so they lead back here.
    const options = { host: "127.0.0.1", port: this.pebblePort, path, method, headers, ca: this.tls.cert };
    const reply = await new Promise<IncomingMessage>((resolve, reject) => {
      incoming.pipe(request(options, resolve).on("error", reject));
    });
    const body = await buffer(reply);
    if (path.startsWith(PATHS.authorization) && reply.statusCode === 200) {
      const { identifier, wildcard }: { identifier: { value: string }; wildcard?: boolean } = JSON.parse(String(body));
      const host = wildcard ? `*.${identifier.value}` : identifier.value;
      this.hostsByAuthorization.set(path.slice(PATHS.authorization.length), host);
    }
    outgoing.writeHead(reply.statusCode ?? 502, reply.headers).end(body);
  }
}
