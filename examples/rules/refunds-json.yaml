# Refunds of up to 50.00 for one tenant, in JSON.
#
#   egress-warden check -f examples/rules/refunds-json.yaml --credential billing \
#     -H 'Content-Type: application/json' -d '{"tenant":"acme","charge":"ch_1","amount":5000}' \
#     POST https://api.example.test/v1/refunds
apiVersion: v1
kind: Secret
metadata:
  name: billing
  labels: { egress-warden.dev/credential: 'true' }
stringData: { token: example-only-billing }
---
apiVersion: egress-warden.dev/v1alpha1
kind: EgressCredential
metadata: { name: billing }
spec:
  label: Billing, refunds
  account: acme
  owner: platform-team
  expiresAt: '2099-01-01T00:00:00Z'
  origins: [https://api.example.test]
  bearer:
    token: { name: billing, key: token }
---
apiVersion: egress-warden.dev/v1alpha1
kind: EgressPermission
metadata: { name: refunds-json }
spec:
  subjects:
    - serviceAccount: default
  credential: billing
  origins: [https://api.example.test]
  rules:
    - name: refund
      methods: [POST]
      paths: [/v1/refunds]
      body:
        contentTypes: [application/json]
        # An object that lists properties is closed: any other field is refused.
        schema:
          type: object
          required: [tenant, charge, amount]
          properties:
            tenant: { const: acme }
            charge: { type: string, pattern: '^ch_[A-Za-z0-9]+$' }
            amount: { type: integer, minimum: 1 }
            note: { type: string, maxLength: 500 }
      conditions:
        - expression: body.amount <= 5000
          message: A refund may be at most 5000 cents
      # Sealed into the audit log with each call.
      evidence: [/charge, /amount]
      # Each refund takes its amount from the budget, so that many small ones add up.
      rateLimit: { requests: 100000, per: 1h, cost: body.amount }
