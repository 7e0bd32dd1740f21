policy: policy.yaml
cases:
  - request: GET https://github.com/acme/app.git/info/refs?service=git-upload-pack
    credential: key
    expect: allow
  - request: GET https://github.com/acme/app.git/info/refs?service=git-receive-pack
    credential: key
    expect: allow
  - request: POST https://github.com/acme/app.git/git-upload-pack
    credential: key
    headers: { Content-Type: application/x-git-upload-pack-request }
    body: '0000'
    expect: allow
  - request: POST https://github.com/acme/app.git/git-receive-pack
    credential: key
    push: refs/heads/agent/fix
    expect: allow
  - request: POST https://github.com/acme/app.git/git-receive-pack
    credential: key
    push: refs/heads/main
    expect: git-not-allowed
  - request: GET https://api.github.com/repos/acme/app
    credential: key
    expect: allow
  - request: GET https://api.github.com/repos/acme/app/contents/src/a.ts?ref=main
    credential: key
    expect: allow
  - request: GET https://api.github.com/repos/acme/app/branches/agent%2Ffix
    credential: key
    expect: allow
  - request: GET https://api.github.com/repos/acme/app/branches/main%2Fprotection
    credential: key
    expect: condition-failed
  - request: GET https://api.github.com/repos/acme/app/pulls?state=open
    credential: key
    expect: allow
  - request: GET https://api.github.com/repos/acme/app/issues/7/comments
    credential: key
    expect: allow
  - request: GET https://api.github.com/repos/acme/app/hooks
    credential: key
    expect: path-not-allowed
  - request: GET https://api.github.com/repos/acme/app-private
    credential: key
    expect: path-not-allowed
  - request: PUT https://api.github.com/repos/acme/app/pulls/7/merge
    credential: key
    expect: method-not-allowed
  - request: POST https://api.github.com/repos/acme/app/pulls
    credential: key
    body: { title: Fix, head: 'acme:agent/fix', base: main }
    expect: allow
  - request: POST https://api.github.com/repos/acme/app/pulls
    credential: key
    body: { title: Fix, head: 'outsider:agent/fix', base: main }
    expect: schema-failed
  - request: POST https://api.github.com/repos/acme/app/pulls
    credential: key
    body: { title: Fix, head: agent/fix, base: main, head_repo: fork }
    expect: schema-failed
