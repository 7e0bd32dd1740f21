# Written by `npm run generate` from src/api. Do not edit.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: egresspermissions.egress-warden.dev
  labels:
    app.kubernetes.io/name: egress-warden
spec:
  group: egress-warden.dev
  scope: Namespaced
  names:
    kind: EgressPermission
    plural: egresspermissions
    singular: egresspermission
    shortNames:
      - eperm
    categories:
      - egress
  versions:
    - name: v1alpha1
      served: true
      storage: true
      subresources:
        status: {}
      additionalPrinterColumns:
        - name: Credential
          jsonPath: .spec.credential
          type: string
        - name: Origins
          jsonPath: .spec.origins
          type: string
        - name: Accepted
          jsonPath: .status.conditions[?(@.type=="Accepted")].status
          type: string
        - name: Resolved
          jsonPath: .status.conditions[?(@.type=="ResolvedRefs")].status
          type: string
        - name: Expires
          jsonPath: .spec.expiresAt
          priority: 1
          type: string
        - name: Problem
          jsonPath: .status.conditions[?(@.status=="False")].message
          priority: 1
          type: string
        - name: Age
          jsonPath: .metadata.creationTimestamp
          type: date
      schema:
        openAPIV3Schema:
          description: Lets some pods make some requests. Whatever a rule does not mention is not granted.
          type: object
          required:
            - spec
          properties:
            apiVersion:
              type: string
            kind:
              type: string
            metadata:
              type: object
            spec:
              type: object
              required:
                - subjects
                - origins
                - rules
              properties:
                subjects:
                  description: Who is granted this.
                  type: array
                  minItems: 1
                  maxItems: 64
                  items:
                    type: object
                    properties:
                      serviceAccount:
                        description: Pods that run as this service account.
                        type: string
                        maxLength: 253
                        x-kubernetes-validations:
                          - rule: self.matches(r'^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$')
                            message: must be lower-case letters, digits, "-" and "."
                        nullable: true
                      podSelector:
                        description: Pods with these labels. With serviceAccount, both must hold.
                        type: object
                        properties:
                          matchLabels:
                            description: Labels that must all be present.
                            type: object
                            additionalProperties:
                              type: string
                              maxLength: 63
                              nullable: true
                            nullable: true
                          matchExpressions:
                            description: Tests that must all hold.
                            type: array
                            maxItems: 32
                            items:
                              type: object
                              required:
                                - key
                                - operator
                              properties:
                                key:
                                  description: The label's name.
                                  type: string
                                  minLength: 1
                                  maxLength: 317
                                operator:
                                  description: How the label is tested.
                                  type: string
                                  enum:
                                    - In
                                    - NotIn
                                    - Exists
                                    - DoesNotExist
                                values:
                                  description: For In and NotIn.
                                  type: array
                                  maxItems: 256
                                  items:
                                    type: string
                                    maxLength: 63
                                  nullable: true
                              x-kubernetes-validations:
                                - rule: (self.operator in ['In', 'NotIn']) == (has(self.values) && size(self.values) > 0)
                                  message: values must be given with In and NotIn, and only with those
                                - rule: 'size(dyn(self)) == (has(self.key) ? 1 : 0) + (has(self.operator) ? 1 : 0) + (has(self.values) ? 1 : 0)'
                                  message: has a field that is unknown or has no value; the fields here are key, operator, values
                              x-kubernetes-preserve-unknown-fields: true
                            nullable: true
                        nullable: true
                        x-kubernetes-preserve-unknown-fields: true
                        x-kubernetes-validations:
                          - rule: 'size(dyn(self)) == (has(self.matchLabels) ? 1 : 0) + (has(self.matchExpressions) ? 1 : 0)'
                            message: has a field that is unknown or has no value; the fields here are matchLabels, matchExpressions
                      namespace:
                        description: Another namespace. Only in the gateway's own namespace.
                        type: string
                        maxLength: 253
                        x-kubernetes-validations:
                          - rule: self.matches(r'^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$')
                            message: must be lower-case letters, digits, "-" and "."
                        nullable: true
                      namespaceSelector:
                        description: Other namespaces. Only in the gateway's own namespace.
                        type: object
                        properties:
                          matchLabels:
                            description: Labels that must all be present.
                            type: object
                            additionalProperties:
                              type: string
                              maxLength: 63
                              nullable: true
                            nullable: true
                          matchExpressions:
                            description: Tests that must all hold.
                            type: array
                            maxItems: 32
                            items:
                              type: object
                              required:
                                - key
                                - operator
                              properties:
                                key:
                                  description: The label's name.
                                  type: string
                                  minLength: 1
                                  maxLength: 317
                                operator:
                                  description: How the label is tested.
                                  type: string
                                  enum:
                                    - In
                                    - NotIn
                                    - Exists
                                    - DoesNotExist
                                values:
                                  description: For In and NotIn.
                                  type: array
                                  maxItems: 256
                                  items:
                                    type: string
                                    maxLength: 63
                                  nullable: true
                              x-kubernetes-validations:
                                - rule: (self.operator in ['In', 'NotIn']) == (has(self.values) && size(self.values) > 0)
                                  message: values must be given with In and NotIn, and only with those
                                - rule: 'size(dyn(self)) == (has(self.key) ? 1 : 0) + (has(self.operator) ? 1 : 0) + (has(self.values) ? 1 : 0)'
                                  message: has a field that is unknown or has no value; the fields here are key, operator, values
                              x-kubernetes-preserve-unknown-fields: true
                            nullable: true
                        nullable: true
                        x-kubernetes-preserve-unknown-fields: true
                        x-kubernetes-validations:
                          - rule: 'size(dyn(self)) == (has(self.matchLabels) ? 1 : 0) + (has(self.matchExpressions) ? 1 : 0)'
                            message: has a field that is unknown or has no value; the fields here are matchLabels, matchExpressions
                    x-kubernetes-validations:
                      - rule: '(has(self.serviceAccount) ? 1 : 0) + (has(self.podSelector) ? 1 : 0) + (has(self.__namespace__) ? 1 : 0) + (has(self.namespaceSelector) ? 1 : 0) > 0'
                        message: must have serviceAccount or podSelector
                      - rule: 'size(dyn(self)) == (has(self.serviceAccount) ? 1 : 0) + (has(self.podSelector) ? 1 : 0) + (has(self.__namespace__) ? 1 : 0) + (has(self.namespaceSelector) ? 1 : 0)'
                        message: has a field that is unknown or has no value; the fields here are serviceAccount, podSelector, namespace, namespaceSelector
                    x-kubernetes-preserve-unknown-fields: true
                credential:
                  description: 'An EgressCredential in this namespace. Absent: none is attached.'
                  type: string
                  maxLength: 253
                  x-kubernetes-validations:
                    - rule: self.matches(r'^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$')
                      message: must be lower-case letters, digits, "-" and "."
                  nullable: true
                autoAttach:
                  description: Use the credential when the request names none.
                  type: boolean
                  nullable: true
                origins:
                  description: Scheme, host and port. "https://*.example.test" is any subdomain, "https://*" any public host.
                  type: array
                  minItems: 1
                  maxItems: 64
                  items:
                    type: string
                    minLength: 1
                    maxLength: 300
                    x-kubernetes-validations:
                      - rule: self.matches(r'^(?i)https?://(\*(:[0-9]+)?|(\*\.)?[^*/?#@ ]+)/?$')
                        message: must be http(s)://HOST[:PORT] with no path; HOST may be *.DOMAIN or *
                networks:
                  description: Non-public CIDRs that the origins may resolve to.
                  type: array
                  maxItems: 64
                  items:
                    type: string
                    maxLength: 64
                    x-kubernetes-validations:
                      - rule: self.matches('^[0-9a-fA-F:.]+/[0-9]+$')
                        message: must be a CIDR such as 10.0.0.0/8
                  nullable: true
                exception:
                  description: Consulted only when nothing else allows. Every call needs approval.
                  type: boolean
                  nullable: true
                expiresAt:
                  description: The grant ends at this time.
                  type: string
                  format: date-time
                  nullable: true
                rules:
                  description: One rule must allow the whole request.
                  type: array
                  minItems: 1
                  maxItems: 1000
                  items:
                    type: object
                    required:
                      - name
                      - methods
                      - paths
                    properties:
                      name:
                        description: Names the rule in records and refusals.
                        type: string
                        maxLength: 128
                        x-kubernetes-validations:
                          - rule: self.matches(r'^[A-Za-z0-9][-A-Za-z0-9_.]*$')
                            message: must be letters, digits, "-", "_" and "."
                      origins:
                        description: Narrows the permission's origins.
                        type: array
                        minItems: 1
                        maxItems: 64
                        items:
                          type: string
                          minLength: 1
                          maxLength: 300
                          x-kubernetes-validations:
                            - rule: self.contains('://')
                              message: must start with https:// or http://
                        nullable: true
                      methods:
                        description: HTTP methods, or "*".
                        type: array
                        minItems: 1
                        maxItems: 16
                        items:
                          type: string
                          maxLength: 32
                          x-kubernetes-validations:
                            - rule: self.matches(r'^(\*|[A-Z][-A-Z]*)$')
                              message: must be an upper-case HTTP method or "*"
                            - rule: self != 'CONNECT'
                              message: 'cannot be CONNECT: each request in a tunnel is judged'
                      paths:
                        description: Literal segments, {param} for a segment or part of one, and a final /** for a path and all below it.
                        type: array
                        minItems: 1
                        maxItems: 64
                        items:
                          type: string
                          minLength: 1
                          maxLength: 1024
                          x-kubernetes-validations:
                            - rule: self.startsWith('/')
                              message: must start with "/"
                            - rule: "!self.endsWith('*') || self.endsWith('/**')"
                              message: may have "*" only as a final "/**"; use {name} for one segment
                      query:
                        description: 'Absent: no query.'
                        type: object
                        properties:
                          allow:
                            description: Only these names pass.
                            type: array
                            maxItems: 256
                            items:
                              type: string
                              minLength: 1
                              maxLength: 256
                            nullable: true
                          deny:
                            description: All but these names pass.
                            type: array
                            maxItems: 256
                            items:
                              type: string
                              minLength: 1
                              maxLength: 256
                            nullable: true
                          repeatable:
                            description: Names that may be given more than once.
                            type: array
                            maxItems: 256
                            items:
                              type: string
                              minLength: 1
                              maxLength: 256
                            nullable: true
                          alsoInBody:
                            description: Names that may stand beside a field of body.schema with the same name.
                            type: array
                            maxItems: 256
                            items:
                              type: string
                              minLength: 1
                              maxLength: 256
                            nullable: true
                        nullable: true
                        x-kubernetes-preserve-unknown-fields: true
                        x-kubernetes-validations:
                          - rule: 'size(dyn(self)) == (has(self.allow) ? 1 : 0) + (has(self.deny) ? 1 : 0) + (has(self.repeatable) ? 1 : 0) + (has(self.alsoInBody) ? 1 : 0)'
                            message: has a field that is unknown or has no value; the fields here are allow, deny, repeatable, alsoInBody
                      headers:
                        description: 'Absent: only the baseline headers.'
                        type: object
                        properties:
                          allow:
                            description: Forwarded beyond the baseline. A final "*" makes a prefix.
                            type: array
                            maxItems: 256
                            items:
                              type: string
                              minLength: 1
                              maxLength: 256
                            nullable: true
                          drop:
                            description: Removed before sending.
                            type: array
                            maxItems: 256
                            items:
                              type: string
                              minLength: 1
                              maxLength: 256
                            nullable: true
                          deny:
                            description: Refused, even if in the baseline.
                            type: array
                            maxItems: 256
                            items:
                              type: string
                              minLength: 1
                              maxLength: 256
                            nullable: true
                        nullable: true
                        x-kubernetes-preserve-unknown-fields: true
                        x-kubernetes-validations:
                          - rule: 'size(dyn(self)) == (has(self.allow) ? 1 : 0) + (has(self.drop) ? 1 : 0) + (has(self.deny) ? 1 : 0)'
                            message: has a field that is unknown or has no value; the fields here are allow, drop, deny
                      body:
                        description: 'Absent: the body must be empty.'
                        type: object
                        properties:
                          contentTypes:
                            description: Media types, "type/*" or "*". schema, graphql, mcp, multipart and git imply theirs. Alone, it lets any field pass but a method override.
                            type: array
                            maxItems: 256
                            items:
                              type: string
                              minLength: 1
                              maxLength: 256
                            nullable: true
                          maxBytes:
                            description: 'Default: 1 MiB if the body is inspected, 100 MiB if it is streamed.'
                            type: integer
                            format: int64
                            minimum: 1
                            nullable: true
                          schema:
                            description: A JSON Schema that the body must fit.
                            type: object
                            x-kubernetes-preserve-unknown-fields: true
                            nullable: true
                          graphql:
                            description: The root fields that a GraphQL request may select.
                            type: object
                            properties:
                              queries:
                                description: Root fields of queries.
                                type: array
                                maxItems: 256
                                items:
                                  type: string
                                  minLength: 1
                                  maxLength: 256
                                nullable: true
                              mutations:
                                description: Root fields of mutations.
                                type: array
                                maxItems: 256
                                items:
                                  type: string
                                  minLength: 1
                                  maxLength: 256
                                nullable: true
                            nullable: true
                            x-kubernetes-preserve-unknown-fields: true
                            x-kubernetes-validations:
                              - rule: 'size(dyn(self)) == (has(self.queries) ? 1 : 0) + (has(self.mutations) ? 1 : 0)'
                                message: has a field that is unknown or has no value; the fields here are queries, mutations
                          mcp:
                            description: The MCP tools that may be called.
                            type: object
                            properties:
                              tools:
                                description: Names of tools.
                                type: array
                                maxItems: 256
                                items:
                                  type: string
                                  minLength: 1
                                  maxLength: 256
                                nullable: true
                            nullable: true
                            x-kubernetes-preserve-unknown-fields: true
                            x-kubernetes-validations:
                              - rule: 'size(dyn(self)) == (has(self.tools) ? 1 : 0)'
                                message: has a field that is unknown or has no value; the fields here are tools
                          multipart:
                            description: The fields that a multipart form may have. What they hold is not read.
                            type: object
                            required:
                              - fields
                            properties:
                              fields:
                                description: Names of parts. A final "*" makes a prefix.
                                type: array
                                minItems: 1
                                maxItems: 256
                                items:
                                  type: string
                                  minLength: 1
                                  maxLength: 256
                            nullable: true
                            x-kubernetes-preserve-unknown-fields: true
                            x-kubernetes-validations:
                              - rule: 'size(dyn(self)) == (has(self.fields) ? 1 : 0)'
                                message: has a field that is unknown or has no value; the fields here are fields
                          git:
                            description: The refs that a git push may update. "*" crosses "/".
                            type: object
                            required:
                              - refs
                            properties:
                              refs:
                                description: Full names, such as "refs/heads/agent/*".
                                type: array
                                minItems: 1
                                maxItems: 256
                                items:
                                  type: string
                                  minLength: 1
                                  maxLength: 256
                              allowDelete:
                                description: Lets a push delete those refs.
                                type: boolean
                                nullable: true
                              pushOptions:
                                description: 'The "git push -o" options that may be sent. "*" is any text. Absent: none.'
                                type: array
                                maxItems: 256
                                items:
                                  type: string
                                  minLength: 1
                                  maxLength: 256
                                nullable: true
                            nullable: true
                            x-kubernetes-preserve-unknown-fields: true
                            x-kubernetes-validations:
                              - rule: 'size(dyn(self)) == (has(self.refs) ? 1 : 0) + (has(self.allowDelete) ? 1 : 0) + (has(self.pushOptions) ? 1 : 0)'
                                message: has a field that is unknown or has no value; the fields here are refs, allowDelete, pushOptions
                        nullable: true
                        x-kubernetes-preserve-unknown-fields: true
                        x-kubernetes-validations:
                          - rule: 'size(dyn(self)) == (has(self.contentTypes) ? 1 : 0) + (has(self.maxBytes) ? 1 : 0) + (has(self.schema) ? 1 : 0) + (has(self.graphql) ? 1 : 0) + (has(self.mcp) ? 1 : 0) + (has(self.multipart) ? 1 : 0) + (has(self.git) ? 1 : 0)'
                            message: has a field that is unknown or has no value; the fields here are contentTypes, maxBytes, schema, graphql, mcp, multipart, git
                      conditions:
                        description: CEL expressions that must all be true.
                        type: array
                        maxItems: 32
                        items:
                          type: object
                          required:
                            - expression
                          properties:
                            expression:
                              description: CEL over request, body, graphql, mcp and agent.
                              type: string
                              minLength: 1
                              maxLength: 4096
                            message:
                              description: What the agent is told when it is not true.
                              type: string
                              minLength: 1
                              maxLength: 512
                              nullable: true
                          x-kubernetes-preserve-unknown-fields: true
                          x-kubernetes-validations:
                            - rule: 'size(dyn(self)) == (has(self.expression) ? 1 : 0) + (has(self.message) ? 1 : 0)'
                              message: has a field that is unknown or has no value; the fields here are expression, message
                        nullable: true
                      redirects:
                        description: 'Default: Deny with a credential, Reauthorize without.'
                        type: string
                        enum:
                          - Deny
                          - Reauthorize
                        nullable: true
                      approval:
                        description: A person must approve.
                        type: object
                        properties:
                          scope:
                            description: 'What one approval covers. Default: Call.'
                            type: string
                            enum:
                              - Call
                              - Session
                            nullable: true
                          when:
                            description: 'CEL. A person is asked unless this is false. Default: always.'
                            type: string
                            minLength: 1
                            maxLength: 4096
                            nullable: true
                          summary:
                            description: The sentence on the card, with {{ CEL }} in it.
                            type: string
                            minLength: 1
                            maxLength: 1024
                            nullable: true
                        nullable: true
                        x-kubernetes-preserve-unknown-fields: true
                        x-kubernetes-validations:
                          - rule: 'size(dyn(self)) == (has(self.scope) ? 1 : 0) + (has(self.when) ? 1 : 0) + (has(self.summary) ? 1 : 0)'
                            message: has a field that is unknown or has no value; the fields here are scope, when, summary
                      evidence:
                        description: JSON pointers into the body, shown on the approval card and sealed into the record.
                        type: array
                        maxItems: 32
                        items:
                          type: string
                          maxLength: 256
                        nullable: true
                      rateLimit:
                        description: Counted on each replica.
                        type: object
                        required:
                          - requests
                          - per
                        properties:
                          requests:
                            description: The budget for each period.
                            type: integer
                            format: int64
                            minimum: 1
                          per:
                            description: The period, such as "1m".
                            type: string
                            maxLength: 8
                            x-kubernetes-validations:
                              - rule: self.matches(r'^[1-9][0-9]*[smhd]$')
                                message: must be a whole number of s, m, h or d, such as "15m"
                          scope:
                            description: 'Who shares a budget. Default: Pod.'
                            type: string
                            enum:
                              - Pod
                              - Namespace
                              - Rule
                            nullable: true
                          cost:
                            description: 'CEL. What one request takes from the budget. Default: 1.'
                            type: string
                            minLength: 1
                            maxLength: 4096
                            nullable: true
                        nullable: true
                        x-kubernetes-preserve-unknown-fields: true
                        x-kubernetes-validations:
                          - rule: 'size(dyn(self)) == (has(self.requests) ? 1 : 0) + (has(self.per) ? 1 : 0) + (has(self.scope) ? 1 : 0) + (has(self.cost) ? 1 : 0)'
                            message: has a field that is unknown or has no value; the fields here are requests, per, scope, cost
                      response:
                        description: 'Limits on the answer. Absent: none.'
                        type: object
                        properties:
                          maxBytes:
                            description: The largest body.
                            type: integer
                            format: int64
                            minimum: 1
                            nullable: true
                          contentTypes:
                            description: Media types, "type/*" or "*".
                            type: array
                            minItems: 1
                            maxItems: 256
                            items:
                              type: string
                              minLength: 1
                              maxLength: 256
                            nullable: true
                        nullable: true
                        x-kubernetes-preserve-unknown-fields: true
                        x-kubernetes-validations:
                          - rule: 'size(dyn(self)) == (has(self.maxBytes) ? 1 : 0) + (has(self.contentTypes) ? 1 : 0)'
                            message: has a field that is unknown or has no value; the fields here are maxBytes, contentTypes
                      websocket:
                        description: Allows an upgrade to WebSocket.
                        type: boolean
                        nullable: true
                      cookies:
                        description: Allows Cookie, and Set-Cookie on calls with a credential.
                        type: boolean
                        nullable: true
                      encodedSlash:
                        description: Lets a {param} hold %2F.
                        type: boolean
                        nullable: true
                      agentCredentials:
                        description: Allows the agent's own Authorization header.
                        type: boolean
                        nullable: true
                    x-kubernetes-validations:
                      - rule: "!has(self.approval) || !has(self.approval.scope) || self.approval.scope != 'Session' || !self.methods.exists(m, m == 'DELETE' || m == '*')"
                        message: cannot be Session on a rule that allows DELETE
                        fieldPath: .approval.scope
                      - rule: 'size(dyn(self)) == (has(self.name) ? 1 : 0) + (has(self.origins) ? 1 : 0) + (has(self.methods) ? 1 : 0) + (has(self.paths) ? 1 : 0) + (has(self.query) ? 1 : 0) + (has(self.headers) ? 1 : 0) + (has(self.body) ? 1 : 0) + (has(self.conditions) ? 1 : 0) + (has(self.redirects) ? 1 : 0) + (has(self.approval) ? 1 : 0) + (has(self.evidence) ? 1 : 0) + (has(self.rateLimit) ? 1 : 0) + (has(self.response) ? 1 : 0) + (has(self.websocket) ? 1 : 0) + (has(self.cookies) ? 1 : 0) + (has(self.encodedSlash) ? 1 : 0) + (has(self.agentCredentials) ? 1 : 0)'
                        message: has a field that is unknown or has no value; the fields here are name, origins, methods, paths, query, headers, body, conditions, redirects, approval, evidence, rateLimit, response, websocket, cookies, encodedSlash, agentCredentials
                    x-kubernetes-preserve-unknown-fields: true
                  x-kubernetes-list-type: map
                  x-kubernetes-list-map-keys:
                    - name
              x-kubernetes-validations:
                - rule: "!has(self.credential) || self.origins.all(o, !o.matches(r'://\\*(:|/|$)'))"
                  message: 'a credential is never sent to any host: name the host, or use *.DOMAIN'
                  fieldPath: .origins
                - rule: has(self.credential) || !has(self.autoAttach) || !self.autoAttach
                  message: needs a credential
                  fieldPath: .autoAttach
                - rule: '!has(self.credential) || self.rules.all(r, !has(r.agentCredentials) || !r.agentCredentials)'
                  message: agentCredentials is only for rules without a credential
                  fieldPath: .rules
                - rule: 'size(dyn(self)) == (has(self.subjects) ? 1 : 0) + (has(self.credential) ? 1 : 0) + (has(self.autoAttach) ? 1 : 0) + (has(self.origins) ? 1 : 0) + (has(self.networks) ? 1 : 0) + (has(self.exception) ? 1 : 0) + (has(self.expiresAt) ? 1 : 0) + (has(self.rules) ? 1 : 0)'
                  message: has a field that is unknown or has no value; the fields here are subjects, credential, autoAttach, origins, networks, exception, expiresAt, rules
              x-kubernetes-preserve-unknown-fields: true
            status:
              type: object
              properties:
                conditions:
                  description: Written by the controller. Gateways do not read them.
                  type: array
                  maxItems: 8
                  items:
                    type: object
                    required:
                      - type
                      - status
                      - reason
                      - message
                      - lastTransitionTime
                    properties:
                      type:
                        description: 'Accepted: the object is valid. ResolvedRefs: what it names exists and fits.'
                        type: string
                        maxLength: 316
                      status:
                        description: True is healthy.
                        type: string
                        enum:
                          - 'True'
                          - 'False'
                          - Unknown
                      reason:
                        description: One word for programs.
                        type: string
                        maxLength: 1024
                      message:
                        description: What is wrong, for people.
                        type: string
                        maxLength: 32768
                      observedGeneration:
                        description: The metadata.generation that was judged.
                        type: integer
                        format: int64
                        minimum: 0
                      lastTransitionTime:
                        description: When the status last changed.
                        type: string
                        format: date-time
                  x-kubernetes-list-type: map
                  x-kubernetes-list-map-keys:
                    - type
          x-kubernetes-preserve-unknown-fields: true
          x-kubernetes-validations:
            - rule: 'size(dyn(self)) == (has(self.apiVersion) ? 1 : 0) + (has(self.kind) ? 1 : 0) + (has(self.metadata) ? 1 : 0) + (has(self.spec) ? 1 : 0) + (has(self.status) ? 1 : 0)'
              message: has a field that is unknown or has no value; the fields here are apiVersion, kind, metadata, spec, status
