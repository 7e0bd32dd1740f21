# The agent may start exports, whose results go to a URL in the body. That URL must be on one host.
#
#   egress-warden check -f examples/rules/callback.yaml --credential exports \
#     -H 'Content-Type: application/json' -d '{"dataset":"orders","callback_url":"https://hooks.example.test/done"}' \
#     POST https://api.example.test/v1/exports
apiVersion: v1
kind: Secret
metadata:
  name: exports
  labels: { egress-warden.dev/credential: 'true' }
stringData: { token: example-only-exports }
---
apiVersion: egress-warden.dev/v1alpha1
kind: EgressCredential
metadata: { name: exports }
spec:
  label: Data exports
  account: acme
  owner: platform-team
  expiresAt: '2099-01-01T00:00:00Z'
  origins: [https://api.example.test]
  bearer:
    token: { name: exports, key: token }
---
apiVersion: egress-warden.dev/v1alpha1
kind: EgressPermission
metadata: { name: exports }
spec:
  subjects:
    - serviceAccount: default
  credential: exports
  origins: [https://api.example.test]
  rules:
    - name: start
      methods: [POST]
      paths: [/v1/exports]
      body:
        contentTypes: [application/json]
        schema:
          type: object
          required: [dataset]
          properties:
            dataset: { type: string }
            callback_url: { type: string }
      conditions:
        # Keep the slash after the host. Without it, hooks.example.test.evil.test and hooks.example.test@evil.test pass.
        - expression: "!has(body.callback_url) || body.callback_url.startsWith('https://hooks.example.test/')"
          message: callback_url must be on https://hooks.example.test/
