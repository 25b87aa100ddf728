# Written for the tests: the outline of cert-manager, with the names that the product looks for. It installs nothing that runs.
apiVersion: v1
kind: Namespace
metadata: { name: cert-manager }
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: certificates.cert-manager.io
spec:
  group: cert-manager.io
  scope: Namespaced
  names: { kind: Certificate, plural: certificates }
  versions: [{ name: v1, served: true, storage: true }]
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: issuers.cert-manager.io
spec:
  group: cert-manager.io
  scope: Namespaced
  names: { kind: Issuer, plural: issuers }
  versions: [{ name: v1, served: true, storage: true }]
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: clusterissuers.cert-manager.io
spec:
  group: cert-manager.io
  scope: Cluster
  names: { kind: ClusterIssuer, plural: clusterissuers }
  versions: [{ name: v1, served: true, storage: true }]
---
apiVersion: v1
kind: Service
metadata: { name: cert-manager-webhook, namespace: cert-manager }
spec: { type: ClusterIP, selector: { app: cert-manager-webhook }, ports: [{ port: 443 }] }
---
apiVersion: apps/v1
kind: Deployment
metadata: { name: cert-manager, namespace: cert-manager }
spec:
  selector: { matchLabels: { app: cert-manager } }
  template:
    metadata: { labels: { app: cert-manager } }
    spec:
      nodeSelector: { kubernetes.io/os: linux }
      containers:
        - name: main
          image: registry.example.test/cert-manager:1
          args: [--v=2, "--acme-http01-solver-image=registry.example.test/solver:1"]
---
apiVersion: apps/v1
kind: Deployment
metadata: { name: cert-manager-webhook, namespace: cert-manager }
spec:
  selector: { matchLabels: { app: cert-manager-webhook } }
  template:
    metadata: { labels: { app: cert-manager-webhook } }
    spec:
      nodeSelector: { kubernetes.io/os: linux }
      containers:
        - name: main
          image: registry.example.test/cert-manager-webhook:1
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingWebhookConfiguration
metadata: { name: cert-manager-webhook }
webhooks:
  - name: webhook.example.test
    failurePolicy: Fail
    clientConfig: { service: { name: cert-manager-webhook, namespace: cert-manager } }
