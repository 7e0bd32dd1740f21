summary: read one GitHub repository; with --push, also push branches and open pull requests
name: github-${repo}

parameters:
  repo:
    description: the repository, in the letter case that clients will use
    value: owner/name
    expected: OWNER/NAME, without ".git"
    pattern: '(?<owner>[A-Za-z0-9][\w-]{0,38})/(?!\.\.?$|.*\.git$)[\w.-]{1,100}'
    required: true
  push:
    description: a branch, or a pattern such as 'agent/*', to push to and open pull requests from
    value: branch
    # A star needs a whole word before it, so that "m*" cannot take in main.
    expected: a branch's short name, which may end in "/*", "-*" or "_*"
    pattern: '(?!refs/|.*\.\.)\w[\w.-]*(?:/\w[\w.-]*)*(?:(?:/|(?<=[-_]))\*)?'
    repeatable: true
  git-url:
    description: 'where git connects (default: https://github.com)'
    value: url
    expected: one origin, such as https://github.example.test
    url: true
    pattern: ''
    default: https://github.com
  api-url:
    description: 'the REST API, which GitHub Enterprise Server has at /api/v3 (default: https://api.github.com)'
    value: url
    expected: a plain URL, such as https://github.example.test/api/v3
    url: true
    pattern: .*
    default: https://api.github.com

secret: github
credential:
  label: GitHub, ${repo}
  account: ${repo.owner}
  origins: ['${git-url.origin}', '${api-url.origin}']
  github:
    token: { name: '${secret}', key: token }

usage: Clients use ${placeholder} as their token, and git as its password.
notes:
  - Reads the code, issues, pull requests, releases and checks of ${repo}, by git and the REST API.
  - Pushes to ${push} and opens pull requests from there. A forced push looks like any other.

permissions:
  git:
    origins: ['${git-url.origin}']
    rules:
      - name: list-refs
        methods: [GET]
        paths: &refs ['/${repo}.git/info/refs', '/${repo}/info/refs']
        query: { allow: [service] }
        conditions:
          - expression: request.query['service'] == 'git-upload-pack'
            message: This repository may be fetched, and not pushed to
      - name: fetch
        methods: [POST]
        paths: ['/${repo}.git/git-upload-pack', '/${repo}/git-upload-pack']
        body: { contentTypes: [application/x-git-upload-pack-request] }
      - when: push
        name: list-refs-to-push
        methods: [GET]
        paths: *refs
        query: { allow: [service] }
        conditions:
          - expression: request.query['service'] == 'git-receive-pack'
      - when: push
        name: push
        methods: [POST]
        paths: ['/${repo}.git/git-receive-pack', '/${repo}/git-receive-pack']
        body:
          git: { refs: ['refs/heads/${push}'] }
  api:
    origins: ['${api-url.origin}']
    rules:
      # Hooks, keys, secrets, collaborators and security alerts are left out.
      - name: read-code
        methods: [GET, HEAD]
        paths:
          - ${api-url.path}/repos/${repo}
          - ${api-url.path}/repos/${repo}/branches
          - ${api-url.path}/repos/${repo}/branches/{branch}
          - ${api-url.path}/repos/${repo}/check-runs/**
          - ${api-url.path}/repos/${repo}/commits/**
          - ${api-url.path}/repos/${repo}/compare/**
          - ${api-url.path}/repos/${repo}/contents/**
          - ${api-url.path}/repos/${repo}/git/**
          - ${api-url.path}/repos/${repo}/languages
          - ${api-url.path}/repos/${repo}/readme/**
          - ${api-url.path}/repos/${repo}/releases/**
          - ${api-url.path}/repos/${repo}/tags
        encodedSlash: true
        query:
          allow:
            [app_id, author, check_name, committer, filter, page, path, per_page, protected, recursive, ref, sha, since, status, until]
        conditions:
          - expression: "!('branch' in request.params) || !request.params['branch'].matches('(?i)/protection(/|$)')"
            message: A branch's protection may not be read
      - name: read-discussion
        methods: [GET]
        paths:
          - ${api-url.path}/repos/${repo}/issues/**
          - ${api-url.path}/repos/${repo}/labels/**
          - ${api-url.path}/repos/${repo}/milestones/**
          - ${api-url.path}/repos/${repo}/pulls/**
        query:
          allow:
            [assignee, base, content, creator, direction, head, labels, mentioned, milestone, page, per_page, since, sort, state, type]
      - when: push
        name: open-pull-request
        methods: [POST]
        paths: ['${api-url.path}/repos/${repo}/pulls']
        body:
          schema:
            # "head_repo" would take the branch from a fork, and "issue" would convert somebody's issue.
            type: object
            required: [title, head, base]
            properties:
              title: { type: string }
              body: { type: [string, 'null'] }
              head: { type: string, pattern: '^(?:${repo.owner}:)?${push.regex}$' }
              base: { type: string }
              draft: { type: boolean }
              maintainer_can_modify: { type: boolean }
