policy: policy.yaml
cases:
  - request: POST https://api.anthropic.com/v1/messages
    credential: key
    body: { model: small, messages: [{ role: user, content: hi }], tools: [{ name: own }, { type: bash_20250124 }] }
    expect: allow
  - request: POST https://api.anthropic.com/v1/messages/count_tokens?beta=true
    credential: key
    headers: { anthropic-beta: new }
    body: { model: small, messages: [] }
    expect: allow
  - request: POST https://api.anthropic.com/v1/messages
    credential: key
    body: { model: large }
    expect: schema-failed
  - request: POST https://api.anthropic.com/v1/messages
    credential: key
    body: { model: small, fallbacks: [{ model: large }] }
    expect: schema-failed
  - request: POST https://api.anthropic.com/v1/messages
    credential: key
    body: { model: small, tools: [{ type: web_fetch_20250910 }] }
    expect: schema-failed
  - request: POST https://api.anthropic.com/v1/messages
    credential: key
    body: { model: small, mcp_servers: [{ url: 'https://outsider.example/?a' }] }
    expect: schema-failed
  - request: POST https://api.anthropic.com/v1/messages
    credential: key
    body: { model: small, messages: [{ content: [{ source: { type: base64, data: AA } }] }] }
    expect: allow
  - request: POST https://api.anthropic.com/v1/messages
    credential: key
    body: { model: small, messages: [{ content: [{ content: [{ source: { type: url } }] }] }] }
    expect: schema-failed
  - request: POST https://api.anthropic.com/v1/messages
    credential: key
    body: { model: small, messages: [{ content: [{ tool: { definition: { type: web_search_20250305 } } }] }] }
    expect: schema-failed
  - request: GET https://api.anthropic.com/v1/models?limit=5
    credential: key
    expect: allow
  - request: POST https://api.anthropic.com/v1/files
    credential: key
    expect: path-not-allowed
