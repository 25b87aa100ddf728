apiVersion: v2
name: external-dns
version: 0.0.0
description: A stand-in for the chart of external-dns. Its pod only logs in to Entra ID, and crashes if it cannot.
