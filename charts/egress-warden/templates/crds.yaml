# Written by `npm run generate` from src/api. Do not edit.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: egresspermissions.egress-warden.dev
  labels:
    app.kubernetes.io/name: egress-warden
  annotations:
    helm.sh/resource-policy: keep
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
                            description: The sentence on the card, with {{ "{{" }} CEL }} in it.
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
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: egresscredentials.egress-warden.dev
  labels:
    app.kubernetes.io/name: egress-warden
  annotations:
    helm.sh/resource-policy: keep
spec:
  group: egress-warden.dev
  scope: Namespaced
  names:
    kind: EgressCredential
    plural: egresscredentials
    singular: egresscredential
    shortNames:
      - ecred
    categories:
      - egress
  versions:
    - name: v1alpha1
      served: true
      storage: true
      subresources:
        status: {}
      additionalPrinterColumns:
        - name: Account
          jsonPath: .spec.account
          type: string
        - name: Origins
          jsonPath: .spec.origins
          type: string
        - name: Owner
          jsonPath: .spec.owner
          priority: 1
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
          description: Says how a Secret is attached to a request, and the only origins that it may be sent to.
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
                - origins
              properties:
                label:
                  description: What people see on approval cards.
                  type: string
                  minLength: 1
                  maxLength: 253
                  nullable: true
                account:
                  description: Whose account or tenant this acts on.
                  type: string
                  minLength: 1
                  maxLength: 253
                  nullable: true
                owner:
                  description: Who rotates it.
                  type: string
                  minLength: 1
                  maxLength: 253
                  nullable: true
                expiresAt:
                  description: The credential is refused from this time on.
                  type: string
                  format: date-time
                  nullable: true
                origins:
                  description: The only places it may be sent, whatever a permission says.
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
                      - rule: "!self.matches(r'://\\*(:|/|$)')"
                        message: 'a credential is never sent to any host: name the host, or use *.DOMAIN'
                bearer:
                  description: 'Sent as "Authorization: Bearer TOKEN".'
                  type: object
                  required:
                    - token
                  properties:
                    token:
                      description: The token.
                      type: object
                      required:
                        - name
                        - key
                      properties:
                        name:
                          description: 'A Secret in this namespace, labelled egress-warden.dev/credential: "true".'
                          type: string
                          maxLength: 253
                          x-kubernetes-validations:
                            - rule: self.matches(r'^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$')
                              message: must be lower-case letters, digits, "-" and "."
                        key:
                          description: The key in that Secret. A trailing newline is trimmed from its value.
                          type: string
                          minLength: 1
                          maxLength: 253
                      x-kubernetes-preserve-unknown-fields: true
                      x-kubernetes-validations:
                        - rule: 'size(dyn(self)) == (has(self.name) ? 1 : 0) + (has(self.key) ? 1 : 0)'
                          message: has a field that is unknown or has no value; the fields here are name, key
                  nullable: true
                  x-kubernetes-preserve-unknown-fields: true
                  x-kubernetes-validations:
                    - rule: 'size(dyn(self)) == (has(self.token) ? 1 : 0)'
                      message: has a field that is unknown or has no value; the fields here are token
                basic:
                  description: HTTP Basic authentication. Give username or usernameFrom.
                  type: object
                  required:
                    - password
                  properties:
                    username:
                      description: The user name, if it is no secret.
                      type: string
                      minLength: 1
                      maxLength: 253
                      nullable: true
                    usernameFrom:
                      description: The user name, from a Secret.
                      type: object
                      required:
                        - name
                        - key
                      properties:
                        name:
                          description: 'A Secret in this namespace, labelled egress-warden.dev/credential: "true".'
                          type: string
                          maxLength: 253
                          x-kubernetes-validations:
                            - rule: self.matches(r'^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$')
                              message: must be lower-case letters, digits, "-" and "."
                        key:
                          description: The key in that Secret. A trailing newline is trimmed from its value.
                          type: string
                          minLength: 1
                          maxLength: 253
                      nullable: true
                      x-kubernetes-preserve-unknown-fields: true
                      x-kubernetes-validations:
                        - rule: 'size(dyn(self)) == (has(self.name) ? 1 : 0) + (has(self.key) ? 1 : 0)'
                          message: has a field that is unknown or has no value; the fields here are name, key
                    password:
                      description: The password.
                      type: object
                      required:
                        - name
                        - key
                      properties:
                        name:
                          description: 'A Secret in this namespace, labelled egress-warden.dev/credential: "true".'
                          type: string
                          maxLength: 253
                          x-kubernetes-validations:
                            - rule: self.matches(r'^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$')
                              message: must be lower-case letters, digits, "-" and "."
                        key:
                          description: The key in that Secret. A trailing newline is trimmed from its value.
                          type: string
                          minLength: 1
                          maxLength: 253
                      x-kubernetes-preserve-unknown-fields: true
                      x-kubernetes-validations:
                        - rule: 'size(dyn(self)) == (has(self.name) ? 1 : 0) + (has(self.key) ? 1 : 0)'
                          message: has a field that is unknown or has no value; the fields here are name, key
                  x-kubernetes-validations:
                    - rule: '(has(self.username) ? 1 : 0) + (has(self.usernameFrom) ? 1 : 0) == 1'
                      message: must have exactly one of username, usernameFrom
                    - rule: 'size(dyn(self)) == (has(self.username) ? 1 : 0) + (has(self.usernameFrom) ? 1 : 0) + (has(self.password) ? 1 : 0)'
                      message: has a field that is unknown or has no value; the fields here are username, usernameFrom, password
                  nullable: true
                  x-kubernetes-preserve-unknown-fields: true
                header:
                  description: Sent in a header of this name.
                  type: object
                  required:
                    - name
                    - value
                  properties:
                    name:
                      description: The header's name.
                      type: string
                      minLength: 1
                      maxLength: 253
                    prefix:
                      description: Text put before the value.
                      type: string
                      minLength: 1
                      maxLength: 253
                      nullable: true
                    value:
                      description: The value.
                      type: object
                      required:
                        - name
                        - key
                      properties:
                        name:
                          description: 'A Secret in this namespace, labelled egress-warden.dev/credential: "true".'
                          type: string
                          maxLength: 253
                          x-kubernetes-validations:
                            - rule: self.matches(r'^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$')
                              message: must be lower-case letters, digits, "-" and "."
                        key:
                          description: The key in that Secret. A trailing newline is trimmed from its value.
                          type: string
                          minLength: 1
                          maxLength: 253
                      x-kubernetes-preserve-unknown-fields: true
                      x-kubernetes-validations:
                        - rule: 'size(dyn(self)) == (has(self.name) ? 1 : 0) + (has(self.key) ? 1 : 0)'
                          message: has a field that is unknown or has no value; the fields here are name, key
                  nullable: true
                  x-kubernetes-preserve-unknown-fields: true
                  x-kubernetes-validations:
                    - rule: 'size(dyn(self)) == (has(self.name) ? 1 : 0) + (has(self.prefix) ? 1 : 0) + (has(self.value) ? 1 : 0)'
                      message: has a field that is unknown or has no value; the fields here are name, prefix, value
                query:
                  description: Sent as a query parameter of this name.
                  type: object
                  required:
                    - name
                    - value
                  properties:
                    name:
                      description: The parameter's name.
                      type: string
                      minLength: 1
                      maxLength: 253
                    value:
                      description: The value.
                      type: object
                      required:
                        - name
                        - key
                      properties:
                        name:
                          description: 'A Secret in this namespace, labelled egress-warden.dev/credential: "true".'
                          type: string
                          maxLength: 253
                          x-kubernetes-validations:
                            - rule: self.matches(r'^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$')
                              message: must be lower-case letters, digits, "-" and "."
                        key:
                          description: The key in that Secret. A trailing newline is trimmed from its value.
                          type: string
                          minLength: 1
                          maxLength: 253
                      x-kubernetes-preserve-unknown-fields: true
                      x-kubernetes-validations:
                        - rule: 'size(dyn(self)) == (has(self.name) ? 1 : 0) + (has(self.key) ? 1 : 0)'
                          message: has a field that is unknown or has no value; the fields here are name, key
                  nullable: true
                  x-kubernetes-preserve-unknown-fields: true
                  x-kubernetes-validations:
                    - rule: 'size(dyn(self)) == (has(self.name) ? 1 : 0) + (has(self.value) ? 1 : 0)'
                      message: has a field that is unknown or has no value; the fields here are name, value
                oauth2:
                  description: An OAuth 2.0 access token that the gateway fetches and refreshes. Give clientSecret or privateKey.
                  type: object
                  required:
                    - tokenUrl
                    - clientId
                  properties:
                    tokenUrl:
                      description: The only place that the client secret or assertion is sent.
                      type: string
                      minLength: 1
                      maxLength: 2048
                    clientId:
                      description: The client's id.
                      type: string
                      minLength: 1
                      maxLength: 253
                    clientSecret:
                      description: The client's secret.
                      type: object
                      required:
                        - name
                        - key
                      properties:
                        name:
                          description: 'A Secret in this namespace, labelled egress-warden.dev/credential: "true".'
                          type: string
                          maxLength: 253
                          x-kubernetes-validations:
                            - rule: self.matches(r'^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$')
                              message: must be lower-case letters, digits, "-" and "."
                        key:
                          description: The key in that Secret. A trailing newline is trimmed from its value.
                          type: string
                          minLength: 1
                          maxLength: 253
                      nullable: true
                      x-kubernetes-preserve-unknown-fields: true
                      x-kubernetes-validations:
                        - rule: 'size(dyn(self)) == (has(self.name) ? 1 : 0) + (has(self.key) ? 1 : 0)'
                          message: has a field that is unknown or has no value; the fields here are name, key
                    privateKey:
                      description: A PEM key that signs the assertion.
                      type: object
                      required:
                        - name
                        - key
                      properties:
                        name:
                          description: 'A Secret in this namespace, labelled egress-warden.dev/credential: "true".'
                          type: string
                          maxLength: 253
                          x-kubernetes-validations:
                            - rule: self.matches(r'^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$')
                              message: must be lower-case letters, digits, "-" and "."
                        key:
                          description: The key in that Secret. A trailing newline is trimmed from its value.
                          type: string
                          minLength: 1
                          maxLength: 253
                      nullable: true
                      x-kubernetes-preserve-unknown-fields: true
                      x-kubernetes-validations:
                        - rule: 'size(dyn(self)) == (has(self.name) ? 1 : 0) + (has(self.key) ? 1 : 0)'
                          message: has a field that is unknown or has no value; the fields here are name, key
                    scopes:
                      description: The scopes to ask for.
                      type: array
                      maxItems: 64
                      items:
                        type: string
                        minLength: 1
                        maxLength: 253
                      nullable: true
                    resource:
                      description: The audience to ask for (RFC 8707).
                      type: string
                      minLength: 1
                      maxLength: 2048
                      nullable: true
                    audience:
                      description: Sent as the "audience" parameter, for servers that do not read resource.
                      type: string
                      minLength: 1
                      maxLength: 2048
                      nullable: true
                    grant:
                      description: 'Default: ClientCredentials. JWTBearer (RFC 7523 section 2.1) needs privateKey.'
                      type: string
                      enum:
                        - ClientCredentials
                        - JWTBearer
                      nullable: true
                    clientSecretIn:
                      description: 'Where clientSecret goes. Default: Header, as HTTP Basic.'
                      type: string
                      enum:
                        - Header
                        - Body
                      nullable: true
                    assertion:
                      description: Details of the JWT that privateKey signs.
                      type: object
                      properties:
                        keyId:
                          description: The "kid" header.
                          type: string
                          minLength: 1
                          maxLength: 253
                          nullable: true
                        audience:
                          description: 'The "aud" claim. Default: tokenUrl.'
                          type: string
                          minLength: 1
                          maxLength: 2048
                          nullable: true
                        subject:
                          description: 'With JWTBearer, the "sub" claim. Default: clientId.'
                          type: string
                          minLength: 1
                          maxLength: 253
                          nullable: true
                      nullable: true
                      x-kubernetes-preserve-unknown-fields: true
                      x-kubernetes-validations:
                        - rule: 'size(dyn(self)) == (has(self.keyId) ? 1 : 0) + (has(self.audience) ? 1 : 0) + (has(self.subject) ? 1 : 0)'
                          message: has a field that is unknown or has no value; the fields here are keyId, audience, subject
                  x-kubernetes-validations:
                    - rule: '(has(self.clientSecret) ? 1 : 0) + (has(self.privateKey) ? 1 : 0) == 1'
                      message: must have exactly one of clientSecret, privateKey
                    - rule: 'size(dyn(self)) == (has(self.tokenUrl) ? 1 : 0) + (has(self.clientId) ? 1 : 0) + (has(self.clientSecret) ? 1 : 0) + (has(self.privateKey) ? 1 : 0) + (has(self.scopes) ? 1 : 0) + (has(self.resource) ? 1 : 0) + (has(self.audience) ? 1 : 0) + (has(self.grant) ? 1 : 0) + (has(self.clientSecretIn) ? 1 : 0) + (has(self.assertion) ? 1 : 0)'
                      message: has a field that is unknown or has no value; the fields here are tokenUrl, clientId, clientSecret, privateKey, scopes, resource, audience, grant, clientSecretIn, assertion
                  nullable: true
                  x-kubernetes-preserve-unknown-fields: true
                github:
                  description: Basic for git and Bearer for the API. Give token or app.
                  type: object
                  properties:
                    token:
                      description: A personal access token.
                      type: object
                      required:
                        - name
                        - key
                      properties:
                        name:
                          description: 'A Secret in this namespace, labelled egress-warden.dev/credential: "true".'
                          type: string
                          maxLength: 253
                          x-kubernetes-validations:
                            - rule: self.matches(r'^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$')
                              message: must be lower-case letters, digits, "-" and "."
                        key:
                          description: The key in that Secret. A trailing newline is trimmed from its value.
                          type: string
                          minLength: 1
                          maxLength: 253
                      nullable: true
                      x-kubernetes-preserve-unknown-fields: true
                      x-kubernetes-validations:
                        - rule: 'size(dyn(self)) == (has(self.name) ? 1 : 0) + (has(self.key) ? 1 : 0)'
                          message: has a field that is unknown or has no value; the fields here are name, key
                    app:
                      description: A GitHub App, whose installation tokens the gateway fetches.
                      type: object
                      required:
                        - id
                        - installationId
                        - privateKey
                      properties:
                        id:
                          description: The App's id.
                          type: integer
                          format: int64
                          minimum: 1
                        installationId:
                          description: The installation to act as.
                          type: integer
                          format: int64
                          minimum: 1
                        privateKey:
                          description: The App's PEM key.
                          type: object
                          required:
                            - name
                            - key
                          properties:
                            name:
                              description: 'A Secret in this namespace, labelled egress-warden.dev/credential: "true".'
                              type: string
                              maxLength: 253
                              x-kubernetes-validations:
                                - rule: self.matches(r'^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$')
                                  message: must be lower-case letters, digits, "-" and "."
                            key:
                              description: The key in that Secret. A trailing newline is trimmed from its value.
                              type: string
                              minLength: 1
                              maxLength: 253
                          x-kubernetes-preserve-unknown-fields: true
                          x-kubernetes-validations:
                            - rule: 'size(dyn(self)) == (has(self.name) ? 1 : 0) + (has(self.key) ? 1 : 0)'
                              message: has a field that is unknown or has no value; the fields here are name, key
                        apiUrl:
                          description: 'The REST API that issues tokens. Default: https://api.github.com for github.com, else the first origin with /api/v3.'
                          type: string
                          minLength: 1
                          maxLength: 2048
                          nullable: true
                        repositories:
                          description: Narrows the token to these repositories.
                          type: array
                          maxItems: 500
                          items:
                            type: string
                            minLength: 1
                            maxLength: 253
                          nullable: true
                        permissions:
                          description: Narrows the token to these permissions.
                          type: object
                          additionalProperties:
                            type: string
                            enum:
                              - read
                              - write
                              - admin
                            nullable: true
                          nullable: true
                      nullable: true
                      x-kubernetes-preserve-unknown-fields: true
                      x-kubernetes-validations:
                        - rule: 'size(dyn(self)) == (has(self.id) ? 1 : 0) + (has(self.installationId) ? 1 : 0) + (has(self.privateKey) ? 1 : 0) + (has(self.apiUrl) ? 1 : 0) + (has(self.repositories) ? 1 : 0) + (has(self.permissions) ? 1 : 0)'
                          message: has a field that is unknown or has no value; the fields here are id, installationId, privateKey, apiUrl, repositories, permissions
                  x-kubernetes-validations:
                    - rule: '(has(self.token) ? 1 : 0) + (has(self.app) ? 1 : 0) == 1'
                      message: must have exactly one of token, app
                    - rule: 'size(dyn(self)) == (has(self.token) ? 1 : 0) + (has(self.app) ? 1 : 0)'
                      message: has a field that is unknown or has no value; the fields here are token, app
                  nullable: true
                  x-kubernetes-preserve-unknown-fields: true
                awsSigV4:
                  description: AWS Signature Version 4.
                  type: object
                  required:
                    - accessKeyId
                    - secretAccessKey
                    - region
                    - service
                  properties:
                    accessKeyId:
                      description: The access key's id.
                      type: object
                      required:
                        - name
                        - key
                      properties:
                        name:
                          description: 'A Secret in this namespace, labelled egress-warden.dev/credential: "true".'
                          type: string
                          maxLength: 253
                          x-kubernetes-validations:
                            - rule: self.matches(r'^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$')
                              message: must be lower-case letters, digits, "-" and "."
                        key:
                          description: The key in that Secret. A trailing newline is trimmed from its value.
                          type: string
                          minLength: 1
                          maxLength: 253
                      x-kubernetes-preserve-unknown-fields: true
                      x-kubernetes-validations:
                        - rule: 'size(dyn(self)) == (has(self.name) ? 1 : 0) + (has(self.key) ? 1 : 0)'
                          message: has a field that is unknown or has no value; the fields here are name, key
                    secretAccessKey:
                      description: The secret key.
                      type: object
                      required:
                        - name
                        - key
                      properties:
                        name:
                          description: 'A Secret in this namespace, labelled egress-warden.dev/credential: "true".'
                          type: string
                          maxLength: 253
                          x-kubernetes-validations:
                            - rule: self.matches(r'^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$')
                              message: must be lower-case letters, digits, "-" and "."
                        key:
                          description: The key in that Secret. A trailing newline is trimmed from its value.
                          type: string
                          minLength: 1
                          maxLength: 253
                      x-kubernetes-preserve-unknown-fields: true
                      x-kubernetes-validations:
                        - rule: 'size(dyn(self)) == (has(self.name) ? 1 : 0) + (has(self.key) ? 1 : 0)'
                          message: has a field that is unknown or has no value; the fields here are name, key
                    sessionToken:
                      description: For temporary credentials.
                      type: object
                      required:
                        - name
                        - key
                      properties:
                        name:
                          description: 'A Secret in this namespace, labelled egress-warden.dev/credential: "true".'
                          type: string
                          maxLength: 253
                          x-kubernetes-validations:
                            - rule: self.matches(r'^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$')
                              message: must be lower-case letters, digits, "-" and "."
                        key:
                          description: The key in that Secret. A trailing newline is trimmed from its value.
                          type: string
                          minLength: 1
                          maxLength: 253
                      nullable: true
                      x-kubernetes-preserve-unknown-fields: true
                      x-kubernetes-validations:
                        - rule: 'size(dyn(self)) == (has(self.name) ? 1 : 0) + (has(self.key) ? 1 : 0)'
                          message: has a field that is unknown or has no value; the fields here are name, key
                    region:
                      description: The region to sign for, such as "eu-west-1".
                      type: string
                      minLength: 1
                      maxLength: 253
                    service:
                      description: The service to sign for, such as "s3".
                      type: string
                      minLength: 1
                      maxLength: 253
                  nullable: true
                  x-kubernetes-preserve-unknown-fields: true
                  x-kubernetes-validations:
                    - rule: 'size(dyn(self)) == (has(self.accessKeyId) ? 1 : 0) + (has(self.secretAccessKey) ? 1 : 0) + (has(self.sessionToken) ? 1 : 0) + (has(self.region) ? 1 : 0) + (has(self.service) ? 1 : 0)'
                      message: has a field that is unknown or has no value; the fields here are accessKeyId, secretAccessKey, sessionToken, region, service
                clientCertificate:
                  description: A TLS client certificate and its key, both PEM.
                  type: object
                  required:
                    - certificate
                    - privateKey
                  properties:
                    certificate:
                      description: The certificate, then any intermediates.
                      type: object
                      required:
                        - name
                        - key
                      properties:
                        name:
                          description: 'A Secret in this namespace, labelled egress-warden.dev/credential: "true".'
                          type: string
                          maxLength: 253
                          x-kubernetes-validations:
                            - rule: self.matches(r'^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$')
                              message: must be lower-case letters, digits, "-" and "."
                        key:
                          description: The key in that Secret. A trailing newline is trimmed from its value.
                          type: string
                          minLength: 1
                          maxLength: 253
                      x-kubernetes-preserve-unknown-fields: true
                      x-kubernetes-validations:
                        - rule: 'size(dyn(self)) == (has(self.name) ? 1 : 0) + (has(self.key) ? 1 : 0)'
                          message: has a field that is unknown or has no value; the fields here are name, key
                    privateKey:
                      description: Its key.
                      type: object
                      required:
                        - name
                        - key
                      properties:
                        name:
                          description: 'A Secret in this namespace, labelled egress-warden.dev/credential: "true".'
                          type: string
                          maxLength: 253
                          x-kubernetes-validations:
                            - rule: self.matches(r'^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$')
                              message: must be lower-case letters, digits, "-" and "."
                        key:
                          description: The key in that Secret. A trailing newline is trimmed from its value.
                          type: string
                          minLength: 1
                          maxLength: 253
                      x-kubernetes-preserve-unknown-fields: true
                      x-kubernetes-validations:
                        - rule: 'size(dyn(self)) == (has(self.name) ? 1 : 0) + (has(self.key) ? 1 : 0)'
                          message: has a field that is unknown or has no value; the fields here are name, key
                  nullable: true
                  x-kubernetes-preserve-unknown-fields: true
                  x-kubernetes-validations:
                    - rule: 'size(dyn(self)) == (has(self.certificate) ? 1 : 0) + (has(self.privateKey) ? 1 : 0)'
                      message: has a field that is unknown or has no value; the fields here are certificate, privateKey
              x-kubernetes-validations:
                - rule: '(has(self.bearer) ? 1 : 0) + (has(self.basic) ? 1 : 0) + (has(self.header) ? 1 : 0) + (has(self.query) ? 1 : 0) + (has(self.oauth2) ? 1 : 0) + (has(self.github) ? 1 : 0) + (has(self.awsSigV4) ? 1 : 0) + (has(self.clientCertificate) ? 1 : 0) == 1'
                  message: must have exactly one of bearer, basic, header, query, oauth2, github, awsSigV4, clientCertificate
                - rule: 'size(dyn(self)) == (has(self.label) ? 1 : 0) + (has(self.account) ? 1 : 0) + (has(self.owner) ? 1 : 0) + (has(self.expiresAt) ? 1 : 0) + (has(self.origins) ? 1 : 0) + (has(self.bearer) ? 1 : 0) + (has(self.basic) ? 1 : 0) + (has(self.header) ? 1 : 0) + (has(self.query) ? 1 : 0) + (has(self.oauth2) ? 1 : 0) + (has(self.github) ? 1 : 0) + (has(self.awsSigV4) ? 1 : 0) + (has(self.clientCertificate) ? 1 : 0)'
                  message: has a field that is unknown or has no value; the fields here are label, account, owner, expiresAt, origins, bearer, basic, header, query, oauth2, github, awsSigV4, clientCertificate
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
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: egressapprovals.egress-warden.dev
  labels:
    app.kubernetes.io/name: egress-warden
  annotations:
    helm.sh/resource-policy: keep
spec:
  group: egress-warden.dev
  scope: Namespaced
  names:
    kind: EgressApproval
    plural: egressapprovals
    singular: egressapproval
    shortNames:
      - eap
    categories:
      - egress
  versions:
    - name: v1alpha1
      served: true
      storage: true
      subresources:
        status: {}
      additionalPrinterColumns:
        - name: State
          jsonPath: .status.state
          type: string
        - name: Pod
          jsonPath: .spec.agent.pod
          type: string
        - name: Summary
          jsonPath: .spec.card.summary
          type: string
        - name: Decided by
          jsonPath: .status.decidedBy
          type: string
        - name: Scope
          jsonPath: .spec.scope
          priority: 1
          type: string
        - name: Age
          jsonPath: .metadata.creationTimestamp
          type: date
      schema:
        openAPIV3Schema:
          description: One action that waits for a person, or that a person has decided. Only the gateway creates these.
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
                - scope
                - key
                - attempt
                - digest
                - callId
                - agent
                - permission
                - rule
                - boundTo
                - card
                - askedAt
                - expiresAt
                - validForSeconds
              properties:
                scope:
                  description: One exact call, or such calls from one pod for a time.
                  type: string
                  enum:
                    - Call
                    - Session
                key:
                  description: A hash of all that a yes is bound to. The same action has the same key on every replica.
                  type: string
                  maxLength: 80
                attempt:
                  description: Counts the times that this key has been put to a person.
                  type: integer
                  format: int64
                  minimum: 1
                digest:
                  description: The digest of the call on the card.
                  type: string
                  maxLength: 80
                callId:
                  description: The call that asked first.
                  type: string
                  maxLength: 64
                agent:
                  description: Who is calling.
                  type: object
                  required:
                    - namespace
                    - serviceAccount
                    - pod
                    - uid
                  properties:
                    namespace:
                      type: string
                      maxLength: 253
                      x-kubernetes-validations:
                        - rule: self.matches(r'^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$')
                          message: must be lower-case letters, digits, "-" and "."
                    serviceAccount:
                      type: string
                      maxLength: 253
                      x-kubernetes-validations:
                        - rule: self.matches(r'^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$')
                          message: must be lower-case letters, digits, "-" and "."
                    pod:
                      type: string
                      maxLength: 253
                      x-kubernetes-validations:
                        - rule: self.matches(r'^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$')
                          message: must be lower-case letters, digits, "-" and "."
                    uid:
                      type: string
                      maxLength: 64
                permission:
                  description: The EgressPermission in this namespace that asks for a person.
                  type: string
                  maxLength: 253
                  x-kubernetes-validations:
                    - rule: self.matches(r'^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$')
                      message: must be lower-case letters, digits, "-" and "."
                rule:
                  description: Its rule.
                  type: string
                  maxLength: 128
                boundTo:
                  description: The rules and the credential as they were. The approval is void once one of them changes.
                  type: array
                  maxItems: 64
                  items:
                    type: object
                    required:
                      - key
                      - fingerprint
                    properties:
                      key:
                        type: string
                        maxLength: 512
                      fingerprint:
                        type: string
                        maxLength: 80
                card:
                  description: What the approver is shown. All text in it is escaped and shortened.
                  type: object
                  required:
                    - summary
                    - origin
                    - addresses
                    - method
                    - path
                    - fields
                    - redirects
                    - warnings
                  properties:
                    summary:
                      description: One sentence that says what the call does.
                      type: string
                      maxLength: 1280
                    credential:
                      description: The credential that would be attached.
                      type: object
                      required:
                        - name
                      properties:
                        name:
                          type: string
                          maxLength: 1280
                        label:
                          type: string
                          maxLength: 1280
                        account:
                          type: string
                          maxLength: 1280
                    origin:
                      description: Scheme, host and port. The host is in ASCII form and never shortened.
                      type: string
                      maxLength: 1280
                    addresses:
                      description: What the host resolved to when the card was made.
                      type: array
                      maxItems: 8
                      items:
                        type: string
                        maxLength: 64
                    method:
                      description: The HTTP method.
                      type: string
                      maxLength: 64
                    path:
                      description: The path, as it would be sent.
                      type: string
                      maxLength: 1280
                    fields:
                      description: Evidence, operations, query and headers beyond the baseline.
                      type: array
                      maxItems: 64
                      items:
                        type: object
                        required:
                          - in
                          - name
                        properties:
                          in:
                            description: Where in the request it is.
                            type: string
                            enum:
                              - body
                              - operation
                              - query
                              - header
                          name:
                            description: A JSON pointer, or the name of a parameter, header or kind of operation.
                            type: string
                            maxLength: 1280
                          value:
                            description: Absent if only the last approved call had it.
                            type: string
                            maxLength: 1280
                          changed:
                            description: It differs from the last approved call.
                            type: boolean
                          was:
                            description: Its value in the last approved call, if it had another.
                            type: string
                            maxLength: 1280
                    body:
                      description: 'Absent: the body is empty.'
                      type: object
                      required:
                        - bytes
                        - sha256
                      properties:
                        bytes:
                          type: integer
                          format: int64
                          minimum: 0
                        contentType:
                          type: string
                          maxLength: 1280
                        sha256:
                          type: string
                          maxLength: 80
                    redirects:
                      description: What becomes of a redirect.
                      type: string
                      enum:
                        - Deny
                        - Reauthorize
                    covers:
                      description: For a session, the paths that a yes opens.
                      type: string
                      maxLength: 1280
                    previous:
                      description: The rule's last approved call, with its origin and path if they were others.
                      type: object
                      required:
                        - approval
                        - at
                      properties:
                        approval:
                          type: string
                          maxLength: 253
                          x-kubernetes-validations:
                            - rule: self.matches(r'^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$')
                              message: must be lower-case letters, digits, "-" and "."
                        at:
                          type: string
                          format: date-time
                        url:
                          type: string
                          maxLength: 1280
                    warnings:
                      description: What deserves a second look.
                      type: array
                      maxItems: 8
                      items:
                        type: string
                        maxLength: 1280
                askedAt:
                  description: When the card was made.
                  type: string
                  format: date-time
                expiresAt:
                  description: The card can be decided until this time.
                  type: string
                  format: date-time
                validForSeconds:
                  description: How long a decision stands once it is made.
                  type: integer
                  format: int64
                  minimum: 1
              x-kubernetes-validations:
                - rule: self == oldSelf
                  message: a card cannot be edited
            status:
              type: object
              default: {}
              properties:
                state:
                  description: A person moves it from Pending to Approved or Denied. The gateway makes every other move.
                  type: string
                  enum:
                    - Pending
                    - Approved
                    - Denied
                    - Used
                    - Expired
                    - Void
                  default: Pending
                decidedBy:
                  description: The user who decided, as the API server knows them.
                  type: string
                  minLength: 1
                  maxLength: 512
                decidedAt:
                  description: When they decided.
                  type: string
                  format: date-time
                reason:
                  description: Why not. The agent is told.
                  type: string
                  maxLength: 500
                usedBy:
                  description: The id of the one call that used it.
                  type: string
                  maxLength: 64
                reported:
                  description: The agent has been told that it expired, so a repeat asks anew.
                  type: boolean
