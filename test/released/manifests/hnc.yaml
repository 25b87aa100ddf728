# The shape of HNC's manifest, cut down to what the built-in changes.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: { name: subnamespaceanchors.hnc.x-k8s.io }
spec:
  group: hnc.x-k8s.io
  scope: Namespaced
  names: { kind: SubnamespaceAnchor, plural: subnamespaceanchors }
  versions: [{ name: v1alpha2, served: true, storage: true }]
---
apiVersion: v1
kind: Secret
metadata: { name: hnc-webhook-server-cert }
---
apiVersion: v1
kind: Service
metadata: { name: hnc-webhook-service }
spec: { selector: { control-plane: controller-manager }, ports: [{ port: 443 }] }
---
apiVersion: apps/v1
kind: Deployment
metadata: { name: hnc-controller-manager }
spec:
  selector: { matchLabels: { control-plane: controller-manager } }
  template:
    metadata: { labels: { control-plane: controller-manager } }
    spec:
      containers:
        - name: manager
          image: registry.example.test/hnc-manager:v1
          args:
            - --excluded-namespace=kube-system
            - --enable-internal-cert-management
            - --cert-restart-on-secret-refresh=true
            - --enable-leader-election
---
apiVersion: admissionregistration.k8s.io/v1
kind: MutatingWebhookConfiguration
metadata: { name: hnc-mutating }
webhooks:
  - { name: label.hnc.x-k8s.io, failurePolicy: Ignore, rules: [{ apiGroups: [""] }] }
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingWebhookConfiguration
metadata: { name: hnc-validating }
webhooks:
  - { name: anchors.hnc.x-k8s.io, rules: [{ apiGroups: [hnc.x-k8s.io] }] }
  - { name: namespaces.hnc.x-k8s.io, rules: [{ apiGroups: [""] }] }
  - {
      name: objects.hnc.x-k8s.io,
      rules: [{ apiGroups: ["*"] }],
      namespaceSelector: { matchLabels: { included: "true" } },
    }
