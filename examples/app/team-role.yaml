# What a Site needs beside Kubernetes' own role `edit`, to which cert-manager adds its kinds.
# Bind both roles to the team, in the team's namespace.
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: site
rules:
  - apiGroups: [gateway.networking.k8s.io]
    resources: [listenersets, httproutes, grpcroutes]
    verbs: [get, list, watch, create, patch, delete]
  - apiGroups: [gateway.envoyproxy.io]
    resources: [backendtrafficpolicies]
    verbs: [get, list, watch, create, patch, delete]
