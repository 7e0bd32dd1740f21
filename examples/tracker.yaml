# What `npm start` serves. Edit it while that runs: the gateway reloads it.
apiVersion: v1
kind: Secret
metadata:
  name: tracker
  namespace: agents
  labels: {egress-warden.dev/credential: "true"} # a Secret opts in
stringData: {token: example-only, admin-token: example-only-admin}
---
apiVersion: egress-warden.dev/v1alpha1
kind: EgressCredential
metadata: {name: tracker-read, namespace: agents}
spec:
  label: Issue tracker, read only
  account: acme-production
  owner: platform-team
  expiresAt: "2040-01-01T00:00:00Z"
  origins: ["https://api.example.test:8443"] # the only place it may be sent, whatever a permission says
  bearer:
    token: {name: tracker, key: token}
---
apiVersion: egress-warden.dev/v1alpha1
kind: EgressPermission
metadata: {name: read-issues, namespace: agents}
spec:
  subjects:
    - serviceAccount: triage
  credential: tracker-read
  origins: ["https://api.example.test:8443"]
  networks: [127.0.0.1/32] # the example API is local; a public one needs no such line
  rules:
    - name: read
      methods: [GET]
      paths: ["/v2/issues/**"]
      query: {deny: [include_deleted]}
---
apiVersion: egress-warden.dev/v1alpha1
kind: EgressCredential
metadata: {name: tracker-admin, namespace: agents}
spec:
  label: Issue tracker, administrator
  account: acme-production
  owner: platform-team
  expiresAt: "2040-01-01T00:00:00Z"
  origins: ["https://api.example.test:8443"]
  bearer:
    token: {name: tracker, key: admin-token}
---
apiVersion: egress-warden.dev/v1alpha1
kind: EgressPermission
metadata: {name: archive-projects, namespace: agents}
spec:
  subjects:
    - serviceAccount: triage
  credential: tracker-admin
  origins: ["https://api.example.test:8443"]
  networks: [127.0.0.1/32]
  rules:
    - name: archive
      methods: [POST]
      paths: ["/v2/projects/{project}/archive"]
      body:
        contentTypes: [application/json]
        schema:
          type: object
          properties: {reason: {type: string, maxLength: 200}}
          required: [reason]
      evidence: [/reason]
      approval:
        summary: "Archive the project {{ request.params.project }}"
