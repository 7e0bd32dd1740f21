summary: install from a Python package index, and not upload to it
name: pypi

parameters:
  index:
    description: the index, as pip's --index-url takes it
    value: url
    expected: a plain URL, such as https://index.example.test/simple
    url: true
    pattern: .*
    required: true
  files:
    description: 'the folder that its links point into (default: "packages" beside the index)'
    value: url
    expected: a plain URL with a path, such as https://files.example.test/packages
    url: true
    pattern: .+
    default: ${index.origin}${index.parent}/packages
  username:
    description: 'the user name that goes with --secret (default: __token__)'
    value: name
    expected: a user name without spaces or ":"
    pattern: '\w[\w.@+-]{0,99}'
    default: __token__

credential:
  label: Python package index
  origins: ['${index.origin}']
  basic:
    username: ${username}
    password: { name: '${secret}', key: token }

usage: Clients use ${placeholder} as the index's password.
notes:
  - The pages of packages, and the files under ${files}/. If the index links elsewhere, as the public one does, give --files.

permissions:
  index:
    origins: ['${index.origin}']
    rules:
      - name: list-files
        methods: [GET, HEAD]
        paths: ['${index.path}/{package}/', '${index.path}/{package}']
        # An index redirects to a name's normal form.
        redirects: Reauthorize
  files:
    origins: ['${files.origin}']
    rules:
      - name: download
        methods: [GET, HEAD]
        paths: ['${files.path}/**']
        # A private index may hand over to its storage, which then needs a permission of its own.
        redirects: Reauthorize
