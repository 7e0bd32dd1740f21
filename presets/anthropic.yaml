summary: call Anthropic's models, without the tools and URLs that reach the web from there
name: anthropic

parameters:
  model:
    description: allow only this model
    value: id
    expected: a model's whole id
    pattern: '\w[\w.:/@-]{0,199}'
    repeatable: true
  tool:
    description: also allow tools of this type, such as web_search_20250305
    value: type
    expected: a tool's whole type
    pattern: '[a-z]\w{0,99}'
    repeatable: true
  url:
    description: 'the API, without /v1 (default: https://api.anthropic.com)'
    value: url
    expected: a plain URL, such as https://models.example.test
    url: true
    pattern: .*
    default: https://api.anthropic.com

secret: anthropic
credential:
  label: Anthropic
  origins: ['${url.origin}']
  header:
    name: x-api-key
    value: { name: '${secret}', key: token }

usage: Clients use ANTHROPIC_API_KEY=${placeholder}
notes:
  - Messages, token counts and the list of models. Files, batches and administration are refused.
  - So are server tools, MCP servers and URLs to fetch, which would carry data past the gateway. Send images as base64.

shared:
  headers: &headers
    allow: [anthropic-beta]
    drop: [anthropic-dangerous-direct-browser-access, x-app, x-claude-code-*, x-client-request-id]

permissions:
  models:
    origins: ['${url.origin}']
    rules:
      - name: messages
        methods: [POST]
        paths: ['${url.path}/v1/messages', '${url.path}/v1/messages/count_tokens']
        query: { allow: [beta] }
        headers: *headers
        body:
          maxBytes: 33554432
          schema:
            type: object
            required: [model]
            additionalProperties: true
            properties:
              model: { $ref: '#/$defs/model' }
              fallbacks:
                when: model
                type: [array, 'null']
                items: { type: object, additionalProperties: true, properties: { model: { $ref: '#/$defs/model' } } }
              messages: { $ref: '#/$defs/part' }
              system: { $ref: '#/$defs/part' }
              tools: { type: array, items: { $ref: '#/$defs/tool' } }
              mcp_servers: { type: array, maxItems: 0 }
            $defs:
              model: { type: string, enum: ['${model}'] }
              # Those that the client runs. One without a type is the client's own.
              tool:
                type: object
                additionalProperties: true
                properties:
                  type:
                    anyOf:
                      - enum: [custom, null, '${tool}']
                      - type: string
                        pattern: '^(?:bash|computer|memory|text_editor)_[0-9]{8}$'
              # A text, a message, one of its blocks, or a list of those.
              part:
                type: [string, array, object, 'null']
                items: { $ref: '#/$defs/part' }
                additionalProperties: true
                properties:
                  type: { type: string, not: { const: url } }
                  content: { $ref: '#/$defs/part' }
                  source: { $ref: '#/$defs/part' }
                  tool: { $ref: '#/$defs/part' }
                  definition: { $ref: '#/$defs/tool' }
      - name: list-models
        methods: [GET]
        paths: ['${url.path}/v1/models', '${url.path}/v1/models/{model}']
        query: { allow: [after_id, before_id, beta, limit] }
        headers: *headers
