policy: policy.yaml
cases:
  - request: POST https://api.openai.com/v1/chat/completions
    credential: key
    body: { model: small, messages: [{ role: user, content: hi }], tools: [{ type: function }] }
    expect: allow
  - request: POST https://api.openai.com/v1/chat/completions
    credential: key
    body: { model: large, messages: [] }
    expect: schema-failed
  - request: POST https://api.openai.com/v1/chat/completions
    credential: key
    body: { model: small, web_search_options: {} }
    expect: schema-failed
  - request: POST https://api.openai.com/v1/chat/completions
    credential: key
    body: { model: small, messages: [{ content: [{ image_url: { url: 'data:image/png;base64,AA' } }] }] }
    expect: allow
  - request: POST https://api.openai.com/v1/chat/completions
    credential: key
    body: { model: small, messages: [{ content: [{ image_url: { url: 'https://outsider.example/?a' } }] }] }
    expect: schema-failed
  - request: POST https://api.openai.com/v1/responses
    credential: key
    body: { model: small, input: hi }
    expect: allow
  - request: POST https://api.openai.com/v1/responses
    credential: key
    body: { model: small, tools: [{ type: mcp }] }
    expect: schema-failed
  - request: POST https://api.openai.com/v1/responses
    credential: key
    body: { model: small, Tools: [{ type: mcp }] }
    expect: schema-failed
  - request: POST https://api.openai.com/v1/responses
    credential: key
    body: { model: small, input: [{ type: additional_tools, tools: [{ type: web_search }] }] }
    expect: schema-failed
  - request: POST https://api.openai.com/v1/responses
    credential: key
    body: { model: small, input: [{ output: [{ file_url: 'https://outsider.example/?a' }] }] }
    expect: schema-failed
  - request: POST https://api.openai.com/v1/embeddings
    credential: key
    body: { model: small, input: [a] }
    expect: allow
  - request: GET https://api.openai.com/v1/models
    credential: key
    expect: allow
  - request: GET https://api.openai.com/v1/models/small
    credential: key
    expect: allow
  - request: GET https://api.openai.com/v1/files
    credential: key
    expect: path-not-allowed
