apiVersion: v2
name: external-secrets
version: 0.0.0
description: A stand-in for the chart of external-secrets. Its pod only logs in to Entra ID, and crashes if it cannot.
