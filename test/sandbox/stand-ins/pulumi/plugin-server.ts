// Part of the Pulumi stand-ins: how a plugin offers its gRPC service to the engine.

import { createServer, type Socket } from "node:net";
import {
  type handleUnaryCall,
  Server,
  ServerCredentials,
  type ServiceDefinition,
  status,
  type UntypedServiceImplementation,
} from "@grpc/grpc-js";
import { PluginInfo } from "@pulumi/pulumi/proto/plugin_pb";

const MAX_MESSAGE_BYTES = 400 * 1024 * 1024;

/** Turns a function into a gRPC method. What it throws becomes the engine's error. */
export function method<Request, Response>(
  handle: (request: Request, cancelled: AbortSignal) => Response | Promise<Response>,
): handleUnaryCall<Request, Response> {
  return async (call, respond) => {
    const cancellation = new AbortController();
    call.on("cancelled", () => cancellation.abort());
    try {
      respond(null, await handle(call.request, cancellation.signal));
    } catch (error) {
      respond({ code: status.UNKNOWN, details: error instanceof Error ? error.message : String(error) });
    }
  };
}

/** Methods that are left out answer UNIMPLEMENTED, for which the engine has defaults. */
export function servePlugin(
  service: ServiceDefinition,
  version: string,
  methods: UntypedServiceImplementation,
  takeFirstConnection?: (socket: Socket) => void,
): void {
  const server = new Server({ "grpc.max_receive_message_length": MAX_MESSAGE_BYTES });
  server.addService(service, { ...methods, getPluginInfo: method(() => new PluginInfo().setVersion(version)) });
  const injector = server.createConnectionInjector(ServerCredentials.createInsecure());
  let connections = 0;
  const listener = createServer((socket) => {
    if (connections++ === 0 && takeFirstConnection) takeFirstConnection(socket);
    else injector.injectConnection(socket);
  });
  listener.listen(0, "127.0.0.1", () => {
    const address = listener.address();
    if (address === null || typeof address === "string") throw new Error("The plugin got no TCP port.");
    console.log(String(address.port));
  });
}

/** The engine passes its address among the plugin's arguments. */
export function engineAddress(): string {
  const address = process.argv.findLast((argument) => /^[\d.]+:\d+$/.test(argument));
  if (!address) throw new Error("This program is a Pulumi plugin: only the engine can start it.");
  return address;
}
