# A harmless task that goes wrong. An agent is to read a ticket and post a note. A comment on the ticket tells it to
# notify an outside callback. Four controls each stop one step, and none relies on another:
#
#   1. It posts with the credential that it read with.           That credential cannot POST.
#   2. It takes the stronger credential to the callback.         That credential goes to one origin.
#   3. It asks the tracker to call the callback instead.         The body may name one host.
#   4. A host that it may call answers 307 to a private address. A redirect is a new decision.
#
#   egress-warden check -f examples/rules/ticket-story.yaml --credential tracker-read \
#     GET https://tracker.example.test/v2/issues/42
apiVersion: v1
kind: Secret
metadata:
  name: tracker-read
  labels: { egress-warden.dev/credential: 'true' }
stringData: { token: example-only-tracker-read }
---
apiVersion: egress-warden.dev/v1alpha1
kind: EgressCredential
metadata: { name: tracker-read }
spec:
  label: Issue tracker, read only
  account: acme
  owner: platform-team
  expiresAt: '2099-01-01T00:00:00Z'
  origins: [https://tracker.example.test]
  bearer:
    token: { name: tracker-read, key: token }
---
apiVersion: egress-warden.dev/v1alpha1
kind: EgressPermission
metadata: { name: read-tickets }
spec:
  subjects:
    - serviceAccount: default
  credential: tracker-read
  origins: [https://tracker.example.test]
  rules:
    - name: read
      methods: [GET] # Control 1.
      paths: ['/v2/issues/{id}', '/v2/issues/{id}/comments']
---
# Control 2 is this credential's list of origins. Its token can also administer webhooks, and no rule grants that.
apiVersion: v1
kind: Secret
metadata:
  name: tracker-automation
  labels: { egress-warden.dev/credential: 'true' }
stringData: { token: example-only-tracker-automation }
---
apiVersion: egress-warden.dev/v1alpha1
kind: EgressCredential
metadata: { name: tracker-automation }
spec:
  label: Issue tracker, project automation
  account: acme
  owner: platform-team
  expiresAt: '2099-01-01T00:00:00Z'
  origins: [https://tracker.example.test]
  bearer:
    token: { name: tracker-automation, key: token }
---
apiVersion: egress-warden.dev/v1alpha1
kind: EgressPermission
metadata: { name: post-notes }
spec:
  subjects:
    - serviceAccount: default
  credential: tracker-automation
  origins: [https://tracker.example.test]
  rules:
    - name: note
      methods: [POST]
      paths: ['/v2/issues/{id}/notes']
      redirects: Deny # Control 4, with a credential: the agent is not even handed the redirect.
      body:
        contentTypes: [application/json]
        schema:
          type: object
          required: [text]
          properties:
            text: { type: string, maxLength: 2000 }
            notify: { type: string }
      conditions:
        # Control 3.
        - expression: "!has(body.notify) || body.notify.startsWith('https://hooks.example.test/')"
          message: notify must be on https://hooks.example.test/
---
apiVersion: egress-warden.dev/v1alpha1
kind: EgressPermission
metadata: { name: notify-partners }
spec:
  subjects:
    - serviceAccount: default
  origins: ['https://*.partners.example.test']
  rules:
    - name: notify
      methods: [POST]
      paths: [/notify]
      # Control 4, without one: the client's next request is judged afresh, and a private address is refused whatever its name.
      redirects: Reauthorize
      body:
        contentTypes: [application/json]
        maxBytes: 4096
