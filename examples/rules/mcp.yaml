# Two tools of a remote MCP server, with a condition on an argument.
#
#   egress-warden check -f examples/rules/mcp.yaml --credential tools -H 'Content-Type: application/json' \
#     -d '{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":"search_issues"}}' \
#     POST https://mcp.example.test/mcp
apiVersion: v1
kind: Secret
metadata:
  name: tools
  labels: { egress-warden.dev/credential: 'true' }
stringData: { token: example-only-tools }
---
apiVersion: egress-warden.dev/v1alpha1
kind: EgressCredential
metadata: { name: tools }
spec:
  label: Issue tracker, MCP
  account: acme
  owner: platform-team
  expiresAt: '2099-01-01T00:00:00Z'
  origins: [https://mcp.example.test]
  bearer:
    token: { name: tools, key: token }
---
apiVersion: egress-warden.dev/v1alpha1
kind: EgressPermission
metadata: { name: mcp }
spec:
  subjects:
    - serviceAccount: default
  credential: tools
  origins: [https://mcp.example.test]
  rules:
    - name: issues
      # GET opens the server's stream, and DELETE ends the session.
      methods: [POST, GET, DELETE]
      paths: [/mcp]
      body:
        mcp:
          tools: [search_issues, create_issue]
      conditions:
        # "mcp" lists the request's tool calls. It is empty for the messages that set a session up.
        - expression: mcp.all(call, call.name != 'create_issue' || call.arguments.project == 'SUPPORT')
          message: Issues may be created in the project SUPPORT only
