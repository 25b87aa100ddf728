import * as pulumi from "@pulumi/pulumi";
import { failedLookup, type Sought, saysAbsent } from "../../azure/arm-errors";
import { lowerCase } from "../../config/azure/values";
import { Failure, messageOf } from "../../errors/failure";
import { sdk } from "./sdk";

export interface Subscription {
  readonly id: string;
  /** Absent for the default provider. */
  readonly provider?: pulumi.ProviderResource;
}

type Invoke<T> = (options: pulumi.InvokeOptions) => Promise<T>;

/** Reads from Azure Resource Manager, in any subscription that the login reaches. It calls nothing until it is asked. */
export class Arm {
  private home: Promise<Subscription> | undefined;
  private readonly others = new Map<string, Subscription>();

  /** `name` and `opts` are those of the component that needs the answers. */
  constructor(
    private readonly name: string,
    private readonly opts: pulumi.ComponentResourceOptions,
  ) {}

  /** With no ID, the subscription that the provider is set to. */
  async subscription(id: string | undefined): Promise<Subscription> {
    this.home ??= this.logIn();
    const home = await this.home;
    const wanted = lowerCase(id ?? home.id);
    if (wanted === home.id) return home;
    const other = this.others.get(wanted) ?? { id: wanted, provider: this.providerFor(wanted) };
    this.others.set(wanted, other);
    return other;
  }

  /** Throws a Failure that names what was tried. */
  async get<T>(sought: Sought, invoke: Invoke<T>): Promise<T> {
    const { id, provider } = await this.subscription(sought.subscriptionId);
    try {
      return await invoke({ provider, parent: this.opts.parent });
    } catch (error) {
      throw failedLookup(sought, id, messageOf(error));
    }
  }

  /** As `get`, for something that need not exist. Its group must. */
  find<T>(sought: Sought, invoke: Invoke<T>): Promise<T | undefined> {
    return this.get(sought, (options) =>
      invoke(options).catch((error: unknown) => {
        if (saysAbsent(messageOf(error))) return undefined;
        throw error;
      }),
    );
  }

  /** Returns the group's own ID. */
  async resourceGroup(sought: Omit<Sought, "what">): Promise<string> {
    const resourceGroupName = sought.resourceGroup;
    return (await this.get(sought, (options) => sdk("resources").getResourceGroup({ resourceGroupName }, options))).id;
  }

  private async logIn(): Promise<Subscription> {
    const { parent, providers = [] } = this.opts;
    const provider = [this.opts.provider, ...Object.values(providers)].find(sdk("provider").Provider.isInstance);
    try {
      const { subscriptionId } = await sdk("authorization").getClientConfig({ provider, parent });
      return { id: lowerCase(subscriptionId), provider };
    } catch (error) {
      throw new Failure(
        "cannot-check",
        `Cannot log in to Azure.\n  ${messageOf(error).trim()}`,
        "run az login, or set the azure-native provider's ARM_* variables.",
      );
    }
  }

  /** A provider that a program makes reads the ARM_* variables but not the stack's config, so that is handed on. */
  private providerFor(subscriptionId: string): pulumi.ProviderResource {
    const config = sdk("config");
    const secret = (value: string | undefined): pulumi.Output<string> | undefined =>
      value === undefined ? undefined : pulumi.secret(value);
    return new (sdk("provider").Provider)(
      `${this.name}-${subscriptionId}`,
      {
        subscriptionId,
        tenantId: config.tenantId,
        auxiliaryTenantIds: config.auxiliaryTenantIds,
        environment: config.environment ?? process.env.ARM_ENVIRONMENT,
        metadataHost: config.metadataHost,
        disableInstanceDiscovery: config.disableInstanceDiscovery,
        clientId: config.clientId,
        clientSecret: config.clientSecret,
        clientCertificatePath: config.clientCertificatePath,
        clientCertificatePassword: config.clientCertificatePassword,
        useDefaultAzureCredential: config.useDefaultAzureCredential,
        useMsi: config.useMsi,
        msiEndpoint: config.msiEndpoint,
        useOidc: config.useOidc,
        oidcRequestUrl: config.oidcRequestUrl,
        oidcRequestToken: secret(config.oidcRequestToken),
        oidcToken: secret(config.oidcToken),
        oidcTokenFilePath: config.oidcTokenFilePath,
      },
      { parent: this.opts.parent },
    );
  }
}
