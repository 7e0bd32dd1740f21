summary: call OpenAI's models, without the tools and URLs that reach the web from there
name: openai

parameters:
  model:
    description: allow only this model
    value: id
    expected: a model's whole id
    pattern: '\w[\w.:/@-]{0,199}'
    repeatable: true
  tool:
    description: also allow tools of this type, such as web_search
    value: type
    expected: a tool's whole type
    pattern: '[a-z]\w{0,99}'
    repeatable: true
  url:
    description: 'the API (default: https://api.openai.com/v1)'
    value: url
    expected: a plain URL, such as https://models.example.test/v1
    url: true
    pattern: .*
    default: https://api.openai.com/v1

secret: openai
credential:
  label: OpenAI
  origins: ['${url.origin}']
  bearer:
    token: { name: '${secret}', key: token }

usage: Clients use OPENAI_API_KEY=${placeholder}
notes:
  - Chat completions, responses, embeddings and the list of models. Files, fine-tuning and administration are refused.
  - So are hosted tools and URLs to fetch, which would carry data past the gateway. Send images as data URLs.
  - Some models search the web unasked. --model keeps those out.

shared:
  model: &model { type: string, enum: ['${model}'] }
  defs: &defs
    inline: { type: [string, 'null'], pattern: '^data:' }
    tools:
      type: [array, 'null']
      items:
        type: object
        required: [type]
        additionalProperties: true
        properties:
          type:
            enum: [function, custom, namespace, apply_patch, computer, computer_use_preview, local_shell, '${tool}']
          tools: { $ref: '#/$defs/tools' }
    # A text, a message, one of its parts, or a list of those.
    part:
      type: [string, array, object, 'null']
      items: { $ref: '#/$defs/part' }
      additionalProperties: true
      properties:
        content: { $ref: '#/$defs/part' }
        output: { $ref: '#/$defs/part' }
        tools: { $ref: '#/$defs/tools' }
        audio_url: { $ref: '#/$defs/inline' }
        file_url: { $ref: '#/$defs/inline' }
        image_url:
          anyOf:
            - $ref: '#/$defs/inline'
            - type: object
              properties: { url: { $ref: '#/$defs/inline' }, detail: true }

permissions:
  models:
    origins: ['${url.origin}']
    rules:
      - name: chat
        methods: [POST]
        paths: ['${url.path}/chat/completions']
        body:
          maxBytes: 33554432
          schema:
            type: object
            required: [model]
            additionalProperties: true
            properties:
              model: *model
              messages: { $ref: '#/$defs/part' }
              tools: { $ref: '#/$defs/tools' }
              web_search_options: false
            $defs: *defs
      - name: respond
        methods: [POST]
        paths: ['${url.path}/responses', '${url.path}/responses/compact', '${url.path}/responses/input_tokens']
        body:
          maxBytes: 33554432
          schema:
            type: object
            required: [model]
            additionalProperties: true
            properties:
              model: *model
              input: { $ref: '#/$defs/part' }
              tools: { $ref: '#/$defs/tools' }
              # A stored prompt brings tools of its own.
              prompt: { type: 'null' }
            $defs: *defs
      - name: embed
        methods: [POST]
        paths: ['${url.path}/embeddings']
        body:
          maxBytes: 8388608
          schema:
            type: object
            required: [model]
            properties: { model: *model, input: true, dimensions: true, encoding_format: true, user: true }
      - name: list-models
        methods: [GET]
        paths: ['${url.path}/models', '${url.path}/models/{model}']
