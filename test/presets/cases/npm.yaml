policy: policy.yaml
cases:
  - request: GET https://registry.example.test/left-pad
    expect: allow
  - request: GET https://registry.example.test/@acme%2fui
    expect: allow
  - request: GET https://registry.example.test/@acme/ui/latest
    expect: allow
  - request: GET https://registry.example.test/left-pad/-/left-pad-1.0.0.tgz
    expect: allow
  - request: GET https://registry.example.test/@acme/ui/-/ui-1.0.0.tgz
    expect: allow
  - request: POST https://registry.example.test/-/npm/v1/security/advisories/bulk
    body: { left-pad: [1.0.0] }
    expect: allow
  - request: PUT https://registry.example.test/left-pad
    expect: method-not-allowed
  - request: GET https://registry.example.test/-/whoami
    expect: condition-failed
  - request: GET https://registry.example.test/-%2fwhoami
    expect: condition-failed
  - request: GET https://registry.example.test/a/b%2fc
    expect: condition-failed
  - request: GET https://registry.example.test/-/npm/v1/tokens
    expect: path-not-allowed
