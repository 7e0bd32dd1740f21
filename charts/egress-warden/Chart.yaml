apiVersion: v2
name: egress-warden
description: An egress gateway for AI agents that authorizes each request and attaches the secret last
type: application
version: 0.2.0
appVersion: 0.2.0
# ValidatingAdmissionPolicy and the preStop sleep need 1.30.
kubeVersion: '>=1.30.0-0'
keywords: [agents, egress, gateway, proxy]
