{{- /* Every Secret reference of an EgressCredential. A test holds this list against the schema. */}}
{{- $references := list
  "bearer.token" "basic.usernameFrom" "basic.password" "header.value" "query.value"
  "oauth2.clientSecret" "oauth2.privateKey" "github.token" "github.app.privateKey"
  "awsSigV4.accessKeyId" "awsSigV4.secretAccessKey" "awsSigV4.sessionToken"
  "clientCertificate.certificate" "clientCertificate.privateKey" }}
# Whoever writes a credential chooses where its Secrets are sent, and so must be able to read them already.
{{ include "egress-warden.admissionPolicy" (list . "credential-secrets") }}
  matchConstraints:
    resourceRules:
      - {apiGroups: [egress-warden.dev], apiVersions: ["*"], operations: [CREATE, UPDATE], resources: [egresscredentials]}
  matchConditions:
    - name: spec-changes
      expression: oldObject == null || object.?spec != oldObject.?spec
  # One for each, because an expression's cost limit allows only two questions to the authorizer.
  validations:
    {{- range $references }}
    - expression: >-
        !object.?spec.?{{ replace "." ".?" . }}.hasValue() ||
        authorizer.group('').resource('secrets').namespace(request.namespace).name(object.spec.{{ . }}.name).check('get').allowed()
      messageExpression: >-
        'spec.{{ . }}: you need "get" on Secret ' + object.spec.{{ . }}.name + ' to write a credential that names it'
      reason: Forbidden
    {{- end }}
---
{{ include "egress-warden.admissionPolicy" (list . "credential-use") }}
  matchConstraints:
    resourceRules:
      - {apiGroups: [egress-warden.dev], apiVersions: ["*"], operations: [CREATE, UPDATE], resources: [egresspermissions]}
  matchConditions:
    - name: spec-changes
      expression: oldObject == null || object.?spec != oldObject.?spec
  validations:
    - expression: >-
        !object.?spec.?credential.hasValue() ||
        authorizer.group('egress-warden.dev').resource('egresscredentials').namespace(request.namespace)
          .name(object.spec.credential).check('use').allowed()
      messageExpression: >-
        'spec.credential: you need the verb "use" on EgressCredential ' + object.spec.credential + ' to write a permission that names it'
      reason: Forbidden
---
# A tenant could otherwise make this Role empty, bind it to itself, and wait for the controller to fill it with Secrets.
{{ include "egress-warden.admissionPolicy" (list . "secrets-role") }}
  matchConstraints:
    resourceRules:
      - {apiGroups: [rbac.authorization.k8s.io], apiVersions: [v1], operations: [CREATE, UPDATE], resources: [roles, rolebindings]}
  matchConditions:
    - name: ours
      expression: >-
        object.metadata.?name.orValue('') == 'egress-warden-secrets' ||
        request.kind.kind == 'RoleBinding' && dyn(object).roleRef.kind == 'Role' && dyn(object).roleRef.name == 'egress-warden-secrets'
  validations:
    - expression: >-
        {{ include "egress-warden.isController" . }} ||
        oldObject != null && object.metadata.?labels == oldObject.metadata.?labels &&
        dyn(object).?rules == dyn(oldObject).?rules && dyn(object).?subjects == dyn(oldObject).?subjects
      message: only egress-warden's controller writes or binds the Role egress-warden-secrets
      reason: Forbidden
