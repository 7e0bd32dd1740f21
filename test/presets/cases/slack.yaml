policy: policy.yaml
tenant: C0123ABCD
cases:
  - request: POST https://slack.com/api/auth.test
    credential: key
    expect: allow
  - request: POST https://slack.com/api/chat.postMessage
    credential: key
    form: { channel: C0123ABCD, text: hi }
    expect: allow
  - request: POST https://slack.com/api/chat.postMessage
    credential: key
    body: { channel: C0456EFGH, blocks: [{ type: divider }] }
    expect: allow
  - request: POST https://slack.com/api/chat.postMessage
    credential: key
    form: { channel: C0999ZZZZ, text: hi }
    expect: schema-failed
  - request: POST https://slack.com/api/chat.postMessage
    credential: key
    form: { channel: C0123ABCD, token: xoxb-outsider }
    expect: schema-failed
  - request: POST https://slack.com/api/chat.postMessage?channel=C0999ZZZZ
    credential: key
    form: { channel: C0123ABCD }
    expect: query-not-allowed
  - request: POST https://slack.com/api/conversations.history
    credential: key
    form: { channel: C0123ABCD, limit: 5 }
    expect: allow
  - request: GET https://slack.com/api/conversations.replies?channel=C0123ABCD&ts=1.2
    credential: key
    expect: allow
  - request: GET https://slack.com/api/conversations.history?channel=C0999ZZZZ
    credential: key
    expect: condition-failed
  - request: POST https://slack.com/api/reactions.add?channel=C0123ABCD&name=eyes&timestamp=1.2
    credential: key
    expect: allow
  - request: POST https://slack.com/api/files.upload
    credential: key
    expect: path-not-allowed
