# A user's own add-on: a CRD and an object of its kind, a Job, and phases large enough to wait through a milestone.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: { name: shelves.shop.example.test }
spec:
  group: shop.example.test
  scope: Namespaced
  names: { kind: Shelf, plural: shelves }
  versions: [{ name: v1, served: true, storage: true, schema: { openAPIV3Schema: { type: object } } }]
---
{ apiVersion: shop.example.test/v1, kind: Shelf, metadata: { name: front } }
---
{ apiVersion: v1, kind: ConfigMap, metadata: { name: till-a }, data: { till: a } }
---
apiVersion: batch/v1
kind: Job
metadata: { name: stock-a }
spec: { template: { spec: { restartPolicy: Never, containers: [{ name: stock, image: example.test/stock }] } } }
---
{ apiVersion: v1, kind: ConfigMap, metadata: { name: till-b }, data: { till: b } }
---
apiVersion: batch/v1
kind: Job
metadata: { name: stock-b }
spec: { template: { spec: { restartPolicy: Never, containers: [{ name: stock, image: example.test/stock }] } } }
---
{ apiVersion: v1, kind: ConfigMap, metadata: { name: till-c }, data: { till: c } }
---
apiVersion: batch/v1
kind: Job
metadata: { name: stock-c }
spec: { template: { spec: { restartPolicy: Never, containers: [{ name: stock, image: example.test/stock }] } } }
---
{ apiVersion: v1, kind: ConfigMap, metadata: { name: till-d }, data: { till: d } }
---
apiVersion: batch/v1
kind: Job
metadata: { name: stock-d }
spec: { template: { spec: { restartPolicy: Never, containers: [{ name: stock, image: example.test/stock }] } } }
---
{ apiVersion: v1, kind: ConfigMap, metadata: { name: till-e }, data: { till: e } }
---
apiVersion: batch/v1
kind: Job
metadata: { name: stock-e }
spec: { template: { spec: { restartPolicy: Never, containers: [{ name: stock, image: example.test/stock }] } } }
