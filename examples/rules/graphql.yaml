# Two GraphQL queries and one mutation. Real root fields are judged, whatever the aliases, fragments, variables or batching.
#
#   egress-warden check -f examples/rules/graphql.yaml --credential forge-api \
#     -H 'Content-Type: application/json' -d '{"query":"{ viewer { login } }"}' \
#     POST https://api.example.test/graphql
apiVersion: v1
kind: Secret
metadata:
  name: forge-api
  labels: { egress-warden.dev/credential: 'true' }
stringData: { token: example-only-forge-api }
---
apiVersion: egress-warden.dev/v1alpha1
kind: EgressCredential
metadata: { name: forge-api }
spec:
  label: Code forge, API
  account: acme
  owner: platform-team
  expiresAt: '2099-01-01T00:00:00Z'
  origins: [https://api.example.test]
  bearer:
    token: { name: forge-api, key: token }
---
apiVersion: egress-warden.dev/v1alpha1
kind: EgressPermission
metadata: { name: graphql }
spec:
  subjects:
    - serviceAccount: default
  credential: forge-api
  origins: [https://api.example.test]
  rules:
    - name: read-and-comment
      methods: [POST]
      paths: [/graphql]
      body:
        graphql:
          queries: [viewer, repository]
          mutations: [addComment]
      conditions:
        # "graphql" lists the root fields, with variables and defaults put into their arguments.
        - expression: graphql.all(f, f.name != 'repository' || f.arguments.owner == 'acme')
          message: Only repositories of acme may be read
      # Counts comments, not requests: one request can hold hundreds under different aliases.
      rateLimit:
        requests: 100
        per: 1h
        cost: graphql.filter(f, f.operation == 'mutation').size()
