// Azurite on loopback, with the stand-in's storage accounts. It checks a request's form and a token's audience, but no role.
import { randomBytes } from "node:crypto";
import { mkdtempSync, writeFileSync } from "node:fs";
import type { IncomingMessage } from "node:http";
import { request } from "node:https";
import { join } from "node:path";
import { text } from "node:stream/consumers";
import type { KeyPair } from "../../certificates";
import { Daemon } from "../../processes";
import type { Sandbox } from "../../sandbox";
import { azuriteScript } from "../../tools/azurite";
import type { Entra } from "./entra";
import type { Call, Reply } from "./exchange";
import { STORAGE_AUDIENCE } from "./services";

const HOST = "127.0.0.1";
const PORT = 10_000;

export async function startAzurite({ arm, dir }: Sandbox, tls: KeyPair, entra: Entra) {
  async function send({ method, url, headers, body }: Call): Promise<Reply> {
    const path = `/${url.hostname.split(".")[0]}${url.pathname}${url.search}`;
    const options = { host: HOST, port: PORT, method, path, headers: { ...headers, host: HOST }, ca: tls.cert };
    const reply = await new Promise<IncomingMessage>((resolve, reject) => {
      request(options, resolve).on("error", reject).end(body);
    });
    return { status: reply.statusCode ?? 0, headers: reply.headers, body: await text(reply) };
  }
  function asOwner(method: string, account: string, path: string): Promise<Reply> {
    const authorization = `Bearer ${entra.issue("owner", STORAGE_AUDIENCE)}`;
    const headers = { authorization, "x-ms-version": "2021-08-06" };
    return send({ method, url: new URL(`https://${account}.blob.azure.test/${path}`), headers, body: "" });
  }

  const accounts = arm.all("storage:StorageAccount").map(({ outputs }) => String(outputs.name));
  const [first] = accounts;
  if (!first) return { send, asOwner, stop: async () => {} };
  const folder = mkdtempSync("/run/azurite-");
  const [cert, key] = [join(folder, "cert.pem"), join(folder, "key.pem")];
  writeFileSync(cert, tls.cert);
  writeFileSync(key, tls.key);
  const args = [
    ...["--blobHost", HOST, "--blobPort", String(PORT), "--oauth", "basic", "--cert", cert, "--key", key],
    ...["--inMemoryPersistence", "--disableTelemetry"],
  ];
  const AZURITE_ACCOUNTS = accounts.map((name) => `${name}:${randomBytes(32).toString("base64")}`).join(";");
  const daemon = new Daemon(process.execPath, [azuriteScript(), ...args], join(dir, "azurite.log"), {
    AZURITE_ACCOUNTS,
  });
  await daemon.ready(async () => {
    const { status, body } = await asOwner("GET", first, "?comp=list");
    if (status !== 200) throw new Error(body);
  });
  return { send, asOwner, stop: () => daemon.stop() };
}
