# Written by `npm run generate` from src/api. Do not edit.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: egressapprovals.egress-warden.dev
  labels:
    app.kubernetes.io/name: egress-warden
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
