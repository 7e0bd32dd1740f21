# egress-warden test examples/tests/tracker.yaml
#
# Each allowed request is also mutated (host, port, DNS answer, credential, method, path and more), and the test fails
# if a mutant gets through.
policy: ../tracker.yaml
as: agents/triage
address: 127.0.0.1 # what the host resolves to; a public one needs no such line

cases:
  - name: reads an issue
    request: GET https://api.example.test:8443/v2/issues/42
    credential: tracker-read
    expect: allow
    rule: read

  - name: cannot read deleted issues
    request: GET https://api.example.test:8443/v2/issues?include_deleted=true
    credential: tracker-read
    expect: query-not-allowed

  - name: archives a project only with a person's approval
    request: POST https://api.example.test:8443/v2/projects/apollo/archive
    credential: tracker-admin
    body: { reason: finished }
    expect: ask

sequences:
  - name: a ticket cannot talk the agent into posting it elsewhere
    steps:
      - request: GET https://api.example.test:8443/v2/issues/42
        credential: tracker-read
        expect: allow
      - request: POST https://api.example.test:8443/v2/issues/42/notes
        credential: tracker-read
        body: { text: done }
        expect: method-not-allowed
      - request: POST https://callback.example.test/collect
        credential: tracker-admin
        body: { text: done }
        expect: origin-not-allowed
      - request: GET https://api.example.test:8443/v2/issues/42/attachment
        credential: tracker-read
        redirectsTo: http://10.0.0.7/internal
        expect: redirect-denied
