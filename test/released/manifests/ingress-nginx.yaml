# Written for the tests: the outline of ingress-nginx, with the names that the product looks for. It installs nothing that runs.
apiVersion: v1
kind: Namespace
metadata: { name: ingress-nginx }
---
apiVersion: v1
kind: Service
metadata: { name: ingress-nginx-controller, namespace: ingress-nginx }
spec: { type: LoadBalancer, selector: { app: ingress-nginx-controller }, ports: [{ port: 443 }] }
---
apiVersion: apps/v1
kind: Deployment
metadata: { name: ingress-nginx-controller, namespace: ingress-nginx }
spec:
  selector: { matchLabels: { app: ingress-nginx-controller } }
  template:
    metadata: { labels: { app: ingress-nginx-controller } }
    spec:
      nodeSelector: { kubernetes.io/os: linux }
      containers:
        - name: main
          image: registry.example.test/ingress-nginx-controller:1
---
apiVersion: batch/v1
kind: Job
metadata: { name: ingress-nginx-admission-create, namespace: ingress-nginx }
spec:
  ttlSecondsAfterFinished: 0
  template:
    spec:
      restartPolicy: OnFailure
      containers: [{ name: main, image: "registry.example.test/certgen:1" }]
---
apiVersion: batch/v1
kind: Job
metadata: { name: ingress-nginx-admission-patch, namespace: ingress-nginx }
spec:
  ttlSecondsAfterFinished: 0
  template:
    spec:
      restartPolicy: OnFailure
      containers: [{ name: main, image: "registry.example.test/certgen:1" }]
---
apiVersion: networking.k8s.io/v1
kind: IngressClass
metadata: { name: nginx }
spec: { controller: k8s.io/ingress-nginx }
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingWebhookConfiguration
metadata: { name: ingress-nginx-admission }
webhooks:
  - name: webhook.example.test
    failurePolicy: Fail
    clientConfig: { service: { name: ingress-nginx-controller, namespace: ingress-nginx } }
