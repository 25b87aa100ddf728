name: cluster-addons
description: Add-ons and trusted HTTPS for an existing Kubernetes cluster
main: index.ts
runtime:
  name: nodejs
  options:
    # Pulumi's own loader is an old ts-node that type-checks on every run.
    typescript: false
    nodeargs: --require ./cli/loader.cjs
template:
  description: Add-ons and trusted HTTPS for an existing Kubernetes cluster
  quickstart: Put your context and hosts in the stack's file, as Pulumi.dev.yaml shows, and run pulumi up.
