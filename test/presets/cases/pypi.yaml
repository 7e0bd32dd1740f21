policy: policy.yaml
cases:
  - request: GET https://index.example.test/simple/six/
    expect: allow
  - request: GET https://files.example.test/packages/ab/cd/ef/six-1.0-py3-none-any.whl.metadata
    expect: allow
  - request: POST https://index.example.test/legacy/
    expect: path-not-allowed
  - request: GET https://index.example.test/manage/account/
    expect: path-not-allowed
  - request: GET https://files.example.test/other/a.whl
    expect: path-not-allowed
