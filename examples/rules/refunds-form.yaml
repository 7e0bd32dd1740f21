# Refunds of up to 50.00 for one connected account, in Stripe's form encoding.
#
#   egress-warden check -f examples/rules/refunds-form.yaml --credential stripe -H 'Stripe-Account: acct_acme' \
#     -H 'Content-Type: application/x-www-form-urlencoded' -d 'charge=ch_1&amount=5000' \
#     POST https://api.stripe.com/v1/refunds
apiVersion: v1
kind: Secret
metadata:
  name: stripe
  labels: { egress-warden.dev/credential: 'true' }
stringData: { token: example-only-stripe }
---
apiVersion: egress-warden.dev/v1alpha1
kind: EgressCredential
metadata: { name: stripe }
spec:
  label: Stripe, refunds
  account: acme
  owner: platform-team
  expiresAt: '2099-01-01T00:00:00Z'
  origins: [https://api.stripe.com]
  bearer:
    token: { name: stripe, key: token }
---
apiVersion: egress-warden.dev/v1alpha1
kind: EgressPermission
metadata: { name: refunds-form }
spec:
  subjects:
    - serviceAccount: default
  credential: stripe
  origins: [https://api.stripe.com]
  rules:
    - name: refund
      methods: [POST]
      paths: [/v1/refunds]
      headers:
        allow: [Stripe-Account]
      body:
        contentTypes: [application/x-www-form-urlencoded]
        # A form has flat names, brackets included, and every value is a string.
        schema:
          type: object
          # Without an amount, Stripe refunds the whole charge.
          required: [charge, amount]
          properties:
            charge: { type: string }
            amount: { type: string }
            reason: { enum: [duplicate, requested_by_customer] }
            metadata[ticket]: { type: string }
      conditions:
        - expression: request.headers['stripe-account'] == 'acct_acme'
          message: Refunds are for the account acct_acme only
        - expression: int(body.amount) > 0 && int(body.amount) <= 5000
          message: A refund may be at most 5000 cents
      evidence: [/charge, /amount]
