# One route archives, transfers or deletes a repository, as its "operation" field says. This grants archiving alone.
#
#   egress-warden check -f examples/rules/operation.yaml --credential repositories \
#     -H 'Content-Type: application/json' -d '{"operation":"archive"}' \
#     POST https://api.example.test/v1/repositories/website/mutate
apiVersion: v1
kind: Secret
metadata:
  name: repositories
  labels: { egress-warden.dev/credential: 'true' }
stringData: { token: example-only-repositories }
---
apiVersion: egress-warden.dev/v1alpha1
kind: EgressCredential
metadata: { name: repositories }
spec:
  label: Repository administration
  account: acme
  owner: platform-team
  expiresAt: '2099-01-01T00:00:00Z'
  origins: [https://api.example.test]
  bearer:
    token: { name: repositories, key: token }
---
apiVersion: egress-warden.dev/v1alpha1
kind: EgressPermission
metadata: { name: archive-only }
spec:
  subjects:
    - serviceAccount: default
  credential: repositories
  origins: [https://api.example.test]
  rules:
    - name: archive
      methods: [POST]
      paths: ['/v1/repositories/{name}/mutate']
      # Any parameter may be sent, but never one that a server could take for a field of the body.
      query:
        deny: [force]
      body:
        # The API takes both encodings, and one schema judges both.
        contentTypes: [application/json, application/x-www-form-urlencoded]
        schema:
          type: object
          required: [operation]
          properties:
            operation: { const: archive }
            reason: { type: string }
