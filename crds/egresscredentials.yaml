# Written by `npm run generate` from src/api. Do not edit.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: egresscredentials.egress-warden.dev
  labels:
    app.kubernetes.io/name: egress-warden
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
