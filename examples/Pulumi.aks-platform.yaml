# A platform on AKS: external-dns and external-secrets with identities, a public and an internal edge, and three sites.
# Copy it beside Pulumi.yaml, and put in your own names. docs/identities.md, docs/azure.md and docs/sites.md explain the settings.
# Each sha256 is from the chart repository's index. For another version, cluster-addons pin prints it.
config:
  cluster-addons:cluster:
    aks: { name: aks-prod, resourceGroup: rg-cluster }

  cluster-addons:identities:
    dns: { serviceAccount: external-dns/external-dns, resourceGroup: rg-cluster }
    eso: { serviceAccount: external-secrets/external-secrets, resourceGroup: rg-cluster }
  cluster-addons:grants:
    - { to: dns, dnsZone: apps.example.org, dnsZoneResourceGroup: rg-dns }
    # external-dns finds its zones by listing their resource group.
    - { to: dns, scope: /subscriptions/11111111-aaaa-4aaa-8aaa-111111111111/resourceGroups/rg-dns, role: Reader }
    - { to: eso, keyVault: kv-prod, keyVaultResourceGroup: rg-sec, prove: true }
    - { to: kubelet, registry: acrprod, registryResourceGroup: rg-shared, prove: true }

  cluster-addons:addons:
    # It writes the records of the teams' routes, in a zone of their own. The stack writes those of its sites.
    external-dns:
      chart: external-dns
      repo: https://kubernetes-sigs.github.io/external-dns
      version: 1.21.1
      sha256: 5dd033a4b872bf641860695705ee460031d0bc695f114bf8926fee6736814e19
      namespace: external-dns
      identity: dns
      dependsOn: [envoy-gateway] # It does not start without the Gateway API.
      values:
        provider: { name: azure }
        sources: [gateway-httproute]
        domainFilters: [apps.example.org]
        txtOwnerId: aks-prod
        secretConfiguration:
          enabled: true
          mountPath: /etc/kubernetes
          data:
            azure.json: |
              {
                "tenantId": "${identities.dns.tenantId}",
                "subscriptionId": "11111111-aaaa-4aaa-8aaa-111111111111",
                "resourceGroup": "rg-dns",
                "useWorkloadIdentityExtension": true
              }
    external-secrets:
      chart: external-secrets
      repo: https://charts.external-secrets.io
      version: 2.9.0
      sha256: da2d5c126a103b4c1b16a9dc1c168c4332a3687144e88ac070e594f81a0b6578
      namespace: external-secrets
      identity: eso
      values:
        extraObjects:
          - apiVersion: external-secrets.io/v1
            kind: ClusterSecretStore
            metadata: { name: key-vault }
            spec:
              # Without this, every namespace could read the whole vault.
              conditions: [{ namespaces: [web] }]
              provider:
                azurekv: { authType: WorkloadIdentity, vaultUrl: "https://kv-prod.vault.azure.net" }

  cluster-addons:edge:
    publicIp: { name: pip-edge, resourceGroup: rg-ingress }
    teams: { team-a: ["*.team-a.apps.example.org"] }
  cluster-addons:edges:
    internal: { internal: true } # Add probe: false where Pulumi runs outside the cluster's network.

  cluster-addons:https:
    hosts: [example.org, www.example.org]
    acme: { server: production }
    azureDns: { zone: example.org, resourceGroup: rg-dns }
    routes:
      - { host: example.org, namespace: web, service: site, port: 80 }
      - { host: www.example.org, redirectTo: example.org }
  cluster-addons:sites:
    api:
      hosts: [api.example.org]
      azureDns: { zone: example.org, resourceGroup: rg-dns }
      routes:
        - { host: api.example.org, namespace: web, service: api, port: 80, timeoutSeconds: 60 }
    admin:
      hosts: [admin.example.org]
      edges: [internal]
      acme: { server: production, challenge: dns-01 } # Let's Encrypt cannot reach an internal edge.
      azureDns: { zone: example.org, resourceGroup: rg-dns }
      routes:
        - { host: admin.example.org, namespace: web, service: admin, port: 80 }
