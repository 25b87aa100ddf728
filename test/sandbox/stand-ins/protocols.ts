// Stand-in for a user's app that is slow, or speaks gRPC or WebSocket: the image sandbox.invalid/protocols.
// Each request says for how many seconds the app stays silent before it answers.
import { createServer } from "node:http";
import { Server, ServerCredentials } from "@grpc/grpc-js";
import { WebSocketServer } from "ws";

const after = (seconds: unknown, answer: () => void) => setTimeout(answer, Number(seconds) * 1000);

const http = createServer((request, response) =>
  after(request.headers["x-seconds"] ?? 0, () => response.end(`${request.headers.host}${request.url}`)),
).listen(8080);

new WebSocketServer({ server: http }).on("connection", (socket) =>
  socket.on("message", (seconds) => after(seconds, () => socket.send(`after ${seconds} s`))),
);

const grpc = new Server();
grpc.register(
  "/shop.Orders/List",
  (call, reply) => after(call.request, () => reply(null, `after ${call.request} s`)),
  Buffer.from,
  String,
  "unary",
);
grpc.bindAsync("0.0.0.0:9090", ServerCredentials.createInsecure(), (error) => {
  if (error) throw error;
});
