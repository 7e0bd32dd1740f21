summary: install from an npm registry, and not publish to it
name: npm

parameters:
  index:
    description: the registry, as "npm config get registry" prints it
    value: url
    expected: a plain URL, such as https://registry.example.test/npm
    url: true
    pattern: .*
    required: true

credential:
  label: npm registry
  origins: ['${index.origin}']
  bearer:
    token: { name: '${secret}', key: token }

usage: Clients use ${placeholder} as the registry's _authToken.
notes:
  - Packages' metadata, their tarballs and the audit that follows an install. Publishing, search and accounts are refused.

permissions:
  install:
    origins: ['${index.origin}']
    rules:
      - name: metadata
        methods: [GET, HEAD]
        paths:
          - ${index.path}/{package}
          - ${index.path}/{package}/{version}
          - ${index.path}/@{scope}/{package}/{version}
        # npm asks for @scope%2fname.
        encodedSlash: true
        # The registry's own routes are under /-/.
        conditions:
          - expression: >-
              request.params['package'].matches('^(@[\\w.~-]+/|@)?[A-Za-z0-9][\\w.~-]*$') &&
              request.params.all(name, name == 'package' || !request.params[name].contains('/'))
            message: This is not the path of a package
      - name: tarball
        methods: [GET, HEAD]
        paths:
          - ${index.path}/{package}/-/{file}.tgz
          - ${index.path}/@{scope}/{package}/-/{file}.tgz
          - ${index.path}/@{scope}/{package}/-/@{again}/{file}.tgz
        # A private registry may hand over to its storage, which then needs a permission of its own.
        redirects: Reauthorize
      - name: audit
        methods: [POST]
        paths: ['${index.path}/-/npm/v1/security/advisories/bulk']
        body:
          schema:
            type: object
            additionalProperties: { type: array, items: { type: string, maxLength: 256 } }
