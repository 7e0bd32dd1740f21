summary: read, post and react in chosen Slack channels
name: slack

parameters:
  channel:
    description: a channel's id, which is at the end of its link
    value: id
    expected: a channel's id, such as C0123ABCD, and not its name
    pattern: '[CDG][A-Z0-9]{5,20}'
    required: true
    repeatable: true
  url:
    description: 'the Web API (default: https://slack.com/api)'
    value: url
    expected: a plain URL, such as https://slack-gov.com/api
    url: true
    pattern: .*
    default: https://slack.com/api

secret: slack
credential:
  label: Slack
  origins: ['${url.origin}']
  bearer:
    token: { name: '${secret}', key: token }

usage: Clients use xoxb-${placeholder} as their token.
notes:
  - Reads, posts and reacts in the listed channels, under the app's own name. A "token" parameter is refused.
  - Slack fetches the links and images of a message, so a post can carry data to any host.

shared:
  channel: &channel { enum: ['${channel}'] }
  types: &types [application/x-www-form-urlencoded, application/json]
  reads: &reads
    - ${url.path}/conversations.history
    - ${url.path}/conversations.info
    - ${url.path}/conversations.replies

permissions:
  channels:
    origins: ['${url.origin}']
    rules:
      - name: identify
        methods: [POST]
        paths: ['${url.path}/auth.test']
      - name: read
        methods: [POST]
        paths: *reads
        body:
          contentTypes: *types
          schema:
            type: object
            required: [channel]
            properties:
              channel: *channel
              cursor: true
              include_all_metadata: true
              include_locale: true
              include_num_members: true
              inclusive: true
              latest: true
              limit: true
              oldest: true
              ts: true
      - name: read-by-query
        methods: [GET]
        paths: *reads
        query:
          allow:
            [channel, cursor, include_all_metadata, include_locale, include_num_members, inclusive, latest, limit, oldest, ts]
        conditions:
          - expression: request.query['channel'] in ${channel.cel}
            message: Only the listed channels may be read
      - name: post
        methods: [POST]
        paths: ['${url.path}/chat.postMessage', '${url.path}/chat.update']
        body:
          contentTypes: *types
          schema:
            type: object
            required: [channel]
            properties:
              channel: *channel
              attachments: true
              blocks: true
              link_names: true
              markdown_text: true
              metadata: true
              mrkdwn: true
              parse: true
              reply_broadcast: true
              text: true
              thread_ts: true
              ts: true
              unfurl_links: true
              unfurl_media: true
      - name: react
        methods: [POST]
        paths: ['${url.path}/reactions.add', '${url.path}/reactions.remove']
        body:
          contentTypes: *types
          schema:
            type: object
            required: [channel]
            properties: { channel: *channel, name: true, timestamp: true }
      - name: react-by-query
        methods: [POST]
        paths: ['${url.path}/reactions.add', '${url.path}/reactions.remove']
        query: { allow: [channel, name, timestamp] }
        conditions:
          - expression: request.query['channel'] in ${channel.cel}
            message: Only the listed channels may be reacted in
