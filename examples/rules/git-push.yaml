# Clone and fetch one repository, and push to branches under agent/ only, without deleting any.
#
#   git clone https://git:egress-credential.forge@git.example.test/acme/website.git
#   git push origin HEAD:agent/fix-login
apiVersion: v1
kind: Secret
metadata:
  name: forge
  labels: { egress-warden.dev/credential: 'true' }
stringData: { token: example-only-forge }
---
apiVersion: egress-warden.dev/v1alpha1
kind: EgressCredential
metadata: { name: forge }
spec:
  label: Code forge, git
  account: acme
  owner: platform-team
  expiresAt: '2099-01-01T00:00:00Z'
  origins: [https://git.example.test]
  github:
    token: { name: forge, key: token }
---
apiVersion: egress-warden.dev/v1alpha1
kind: EgressPermission
metadata: { name: git-push }
spec:
  subjects:
    - serviceAccount: default
  credential: forge
  origins: [https://git.example.test]
  rules:
    - name: list-refs
      methods: [GET]
      paths: [/acme/website.git/info/refs]
      query:
        allow: [service]
    - name: fetch
      methods: [POST]
      paths: [/acme/website.git/git-upload-pack]
      body:
        contentTypes: [application/x-git-upload-pack-request]
    - name: push
      methods: [POST]
      paths: [/acme/website.git/git-receive-pack]
      body:
        git:
          # "*" crosses "/". One ref outside the list refuses the whole push.
          refs: [refs/heads/agent/*]
