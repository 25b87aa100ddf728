apiVersion: v1
kind: ServiceAccount
metadata:
  name: {{ .Release.Name }}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: {{ .Release.Name }}
spec:
  selector:
    matchLabels: { app: {{ .Release.Name }} }
  template:
    metadata:
      labels: { app: {{ .Release.Name }} }
    spec:
      serviceAccountName: {{ .Release.Name }}
      containers:
        - name: controller
          image: sandbox.invalid/shell:1
          args:
            - |
              tenant=$AZURE_TENANT_ID
              curl --fail --silent --show-error --output /dev/null "$AZURE_AUTHORITY_HOST$tenant/oauth2/v2.0/token" \
                --data "grant_type=client_credentials&client_id=$AZURE_CLIENT_ID&scope=https://vault.azure.test/.default" \
                --data client_assertion_type=urn:ietf:params:oauth:client-assertion-type:jwt-bearer \
                --data-urlencode "client_assertion@$AZURE_FEDERATED_TOKEN_FILE" || exit 1
              echo logged in
              exec sleep infinity
