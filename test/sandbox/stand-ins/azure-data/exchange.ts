// Part of the stand-in for Azure's data plane: one request, and its reply.
import type { IncomingHttpHeaders } from "node:http";

export interface Call {
  method: string;
  url: URL;
  headers: IncomingHttpHeaders;
  body: string;
}

export interface Reply {
  status: number;
  headers?: IncomingHttpHeaders;
  body: string;
}

export const json = (status: number, body: object): Reply => ({ status, body: JSON.stringify(body) });
