# Written for the tests: the outline of Envoy Gateway, with the names that the product looks for. It installs nothing that runs.
apiVersion: v1
kind: Namespace
metadata: { name: envoy-gateway-system }
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: gatewayclasses.gateway.networking.k8s.io
  annotations: { gateway.networking.k8s.io/bundle-version: v1.5.1 }
spec:
  group: gateway.networking.k8s.io
  scope: Cluster
  names: { kind: GatewayClass, plural: gatewayclasses }
  versions: [{ name: v1, served: true, storage: true }]
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: gateways.gateway.networking.k8s.io
  annotations: { gateway.networking.k8s.io/bundle-version: v1.5.1 }
spec:
  group: gateway.networking.k8s.io
  scope: Namespaced
  names: { kind: Gateway, plural: gateways }
  versions: [{ name: v1, served: true, storage: true }]
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: httproutes.gateway.networking.k8s.io
  annotations: { gateway.networking.k8s.io/bundle-version: v1.5.1 }
spec:
  group: gateway.networking.k8s.io
  scope: Namespaced
  names: { kind: HTTPRoute, plural: httproutes }
  versions: [{ name: v1, served: true, storage: true }]
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: envoyproxies.gateway.envoyproxy.io
spec:
  group: gateway.envoyproxy.io
  scope: Namespaced
  names: { kind: EnvoyProxy, plural: envoyproxies }
  versions: [{ name: v1alpha1, served: true, storage: true }]
---
apiVersion: v1
kind: Service
metadata: { name: envoy-gateway, namespace: envoy-gateway-system }
spec: { type: ClusterIP, selector: { app: envoy-gateway }, ports: [{ port: 443 }] }
---
apiVersion: apps/v1
kind: Deployment
metadata: { name: envoy-gateway, namespace: envoy-gateway-system }
spec:
  selector: { matchLabels: { app: envoy-gateway } }
  template:
    metadata: { labels: { app: envoy-gateway } }
    spec:
      nodeSelector: { kubernetes.io/os: linux }
      containers:
        - name: main
          image: registry.example.test/envoy-gateway:1
---
apiVersion: batch/v1
kind: Job
metadata: { name: certgen, namespace: envoy-gateway-system }
spec:
  ttlSecondsAfterFinished: 0
  template:
    spec:
      restartPolicy: OnFailure
      containers: [{ name: main, image: "registry.example.test/certgen:1" }]
---
apiVersion: admissionregistration.k8s.io/v1
kind: MutatingWebhookConfiguration
metadata: { name: topology-injector }
webhooks:
  - name: webhook.example.test
    failurePolicy: Ignore
    clientConfig: { service: { name: envoy-gateway, namespace: envoy-gateway-system } }
