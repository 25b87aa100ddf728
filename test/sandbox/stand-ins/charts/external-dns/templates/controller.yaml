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
              tenant=$(grep tenantId /etc/kubernetes/azure.json | cut -d'"' -f4)
              curl --fail --silent --show-error --output /dev/null "$AZURE_AUTHORITY_HOST$tenant/oauth2/v2.0/token" \
                --data "grant_type=client_credentials&client_id=$AZURE_CLIENT_ID&scope=https://management.azure.test/.default" \
                --data client_assertion_type=urn:ietf:params:oauth:client-assertion-type:jwt-bearer \
                --data-urlencode "client_assertion@$AZURE_FEDERATED_TOKEN_FILE" || exit 1
              echo logged in
              exec sleep infinity
          volumeMounts:
            - { name: azure, mountPath: {{ .Values.secretConfiguration.mountPath }} }
      volumes:
        - { name: azure, secret: { secretName: azure } }
---
apiVersion: v1
kind: Secret
metadata:
  name: azure
data:
  azure.json: {{ index .Values.secretConfiguration.data "azure.json" | b64enc }}
