// Stand-in for Entra ID's token endpoint. It takes only a token that the API server signed, and that a federated credential names.
import { createHmac, createPublicKey, type JsonWebKey, randomBytes, verify } from "node:crypto";
import { textsAt } from "../../../../kube/fields";
import type { Arm } from "../azure/arm";
import { TENANT } from "../azure/directory";
import { type Call, json, type Reply } from "./exchange";

const encode = (part: object) => Buffer.from(JSON.stringify(part)).toString("base64url");
const claimsOf = (token: string) => JSON.parse(Buffer.from(token.split(".")[1] ?? "", "base64url").toString());
const nowInSeconds = () => Math.floor(Date.now() / 1000);

const refusal = (status: number, code: number, words: string) =>
  json(status, { error: "invalid_client", error_description: `AADSTS${code}: ${words}`, error_codes: [code] });

export class Entra {
  readonly seen: string[] = [];
  private readonly secret = randomBytes(32);

  constructor(
    private readonly arm: Arm,
    private readonly clusterKeys: { keys: JsonWebKey[] },
  ) {}

  exchange({ method, url, body }: Call): Reply {
    const form = new URLSearchParams(body);
    if (method !== "POST" || url.pathname !== `/${TENANT}/oauth2/v2.0/token`) {
      return refusal(400, 90002, "There is no such tenant.");
    }
    const [assertion, scope] = [form.get("client_assertion") ?? "", form.get("scope") ?? ""];
    const isWellFormed =
      form.get("grant_type") === "client_credentials" &&
      form.get("client_assertion_type") === "urn:ietf:params:oauth:client-assertion-type:jwt-bearer" &&
      scope.endsWith("/.default");
    if (!isWellFormed) return refusal(400, 900144, "The request lacks a parameter.");
    const identity = this.arm
      .all("managedidentity:UserAssignedIdentity")
      .find(({ outputs }) => outputs.clientId === form.get("client_id"));
    if (!identity) return refusal(400, 700016, "The directory has no application with this ID.");
    if (!this.isFromCluster(assertion)) return refusal(401, 700027, "The assertion's signature is not valid.");
    this.seen.push(assertion);
    const { iss, sub, aud, exp } = claimsOf(assertion);
    if (exp < nowInSeconds()) return refusal(401, 700024, "The assertion has expired.");
    const isTrusted = this.arm
      .all("managedidentity:FederatedIdentityCredential")
      .filter(({ id }) => id.startsWith(`${identity.id}/`))
      .some(({ inputs }) => {
        const audiences = textsAt(inputs, "audiences");
        return inputs.issuer === iss && inputs.subject === sub && audiences.some((one) => aud.includes(one));
      });
    if (!isTrusted) return refusal(400, 70021, "No federated credential matches the assertion.");
    const token = this.issue(String(identity.outputs.principalId), scope.replace("/.default", ""));
    return json(200, { token_type: "Bearer", expires_in: 3599, access_token: token });
  }

  issue(principal: string, audience: string): string {
    const now = nowInSeconds();
    const times = { iat: now - 60, nbf: now - 60, exp: now + 3599 };
    const claims = { ...times, aud: audience, iss: `https://sts.windows.net/${TENANT}/`, tid: TENANT, oid: principal };
    const signed = `${encode({ typ: "JWT", alg: "HS256" })}.${encode(claims)}`;
    const token = `${signed}.${this.signatureOf(signed)}`;
    this.seen.push(token);
    return token;
  }

  /** Undefined unless the call has a token of ours for this audience. */
  principalOf({ headers }: Call, audience: string): string | undefined {
    const [, signed = "", signature] = /^Bearer (.*)\.(.*)$/.exec(headers.authorization ?? "") ?? [];
    if (signature !== this.signatureOf(signed)) return undefined;
    const { aud, oid } = claimsOf(signed);
    return aud === audience ? oid : undefined;
  }

  private signatureOf(signed: string): string {
    return createHmac("sha256", this.secret).update(signed).digest("base64url");
  }

  private isFromCluster(token: string): boolean {
    const [, signed = "", signature = ""] = /^(.*)\.(.*)$/.exec(token) ?? [];
    return this.clusterKeys.keys.some((jwk) => {
      const key = { key: createPublicKey({ key: jwk, format: "jwk" }), dsaEncoding: "ieee-p1363" } as const;
      return verify("sha256", Buffer.from(signed), key, Buffer.from(signature, "base64url"));
    });
  }
}
