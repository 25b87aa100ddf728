// The product's own client and wait loop, on stand-ins for the clock, the API server and the network.
import { Client } from "../../../cluster/api/client";
import { Wait } from "../../../cluster/wait/wait";
import { ApiServer } from "./api-server";
import { FakeNetwork } from "./network";

/** A `Session`, with its stand-ins and the lines that it reported. Pass `api` and `network` on for a later run. */
export function standInSession({ timeoutSeconds = 600, api = new ApiServer(), network = new FakeNetwork() } = {}) {
  const lines: string[] = [];
  const wait = new Wait(api.clock, timeoutSeconds, (line) => lines.push(line));
  return { client: new Client(api.transport), network, wait, api, clock: api.clock, lines };
}
