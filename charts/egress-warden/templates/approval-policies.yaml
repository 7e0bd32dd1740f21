{{- $gateway := printf "system:serviceaccount:%s:egress-warden-gateway" .Release.Namespace }}
{{- $labels := include "egress-warden.labels" (list . "approvals") }}
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: egress-warden-approvals
  labels:
    {{- $labels | nindent 4 }}
spec:
  failurePolicy: Fail
  matchConstraints:
    resourceRules:
      - apiGroups: [egress-warden.dev]
        apiVersions: ["*"]
        operations: [CREATE, UPDATE, DELETE]
        resources: [egressapprovals, egressapprovals/status]
  variables:
    - name: user
      expression: request.userInfo.username
    - name: isGateway
      expression: variables.user == '{{ $gateway }}'
    - name: before
      expression: oldObject.?status.?state.orValue('Pending')
    - name: after
      expression: object.?status.?state.orValue('Pending')
    - name: moves
      expression: request.operation == 'UPDATE' && object.?status != oldObject.?status
    - name: decides
      expression: variables.moves && variables.after in ['Approved', 'Denied']
    - name: agentNamespace
      expression: "(request.operation == 'CREATE' ? object : oldObject).spec.agent.namespace"
  validations:
    - expression: request.operation != 'CREATE' || variables.isGateway
      message: only the gateway creates an EgressApproval
      reason: Forbidden
    - expression: request.operation != 'UPDATE' || object.spec == oldObject.spec
      message: a card cannot be edited
      reason: Forbidden
    # The policy below covers every governed namespace. These two hold even before it has seen a new one.
    - expression: >-
        variables.isGateway || !(
          variables.user.startsWith('system:serviceaccount:' + variables.agentNamespace + ':') ||
          variables.user.startsWith('system:serviceaccount:' + request.namespace + ':') &&
          has(namespaceObject.metadata.labels) && 'egress-warden.dev/mode' in namespaceObject.metadata.labels)
      message: a governed service account cannot decide, change or delete an EgressApproval
      reason: Forbidden
    - expression: "!variables.decides || variables.before == 'Pending'"
      messageExpression: "'an approval is decided once, and this one is ' + variables.before"
      reason: Forbidden
    - expression: >-
        !variables.decides || !variables.isGateway && authorizer.group('egress-warden.dev').resource('egressapprovals')
          .namespace(request.namespace).name(request.name).check('approve').allowed()
      message: deciding needs the verb "approve" on egressapprovals, which the ClusterRole egress-warden-approver gives
      reason: Forbidden
    - expression: >-
        !variables.decides || object.status.?decidedBy.orValue('') == variables.user && has(object.status.decidedAt)
      messageExpression: "'a decision must set status.decidedAt, and status.decidedBy to ' + variables.user"
      reason: Forbidden
    - expression: >-
        !variables.moves || (variables.decides ? !has(object.status.usedBy) && !has(object.status.reported) : variables.isGateway)
      message: only the gateway uses an approval up, expires it or makes it void
      reason: Forbidden
    - expression: >-
        !variables.moves || variables.decides ||
        variables.before + '>' + variables.after in
          ['Pending>Expired', 'Pending>Void', 'Approved>Used', 'Approved>Expired', 'Approved>Void', 'Expired>Expired'] &&
        object.?status.?decidedBy == oldObject.?status.?decidedBy &&
        object.?status.?decidedAt == oldObject.?status.?decidedAt &&
        object.?status.?reason == oldObject.?status.?reason
      message: an approval only moves forward, and keeps its decision
      reason: Forbidden
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: egress-warden-approvals
  labels:
    {{- $labels | nindent 4 }}
spec:
  policyName: egress-warden-approvals
  validationActions: [Deny]
---
# A policy cannot look up its caller's namespace, so this one runs once with each governed namespace as its parameter.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: egress-warden-approvals-agents
  labels:
    {{- $labels | nindent 4 }}
spec:
  failurePolicy: Fail
  paramKind: {apiVersion: v1, kind: Namespace}
  matchConstraints:
    resourceRules:
      - apiGroups: [egress-warden.dev]
        apiVersions: ["*"]
        operations: [UPDATE, DELETE]
        resources: [egressapprovals, egressapprovals/status]
  validations:
    - expression: >-
        request.userInfo.username == '{{ $gateway }}' ||
        !request.userInfo.username.startsWith('system:serviceaccount:' + params.metadata.name + ':')
      message: a governed service account cannot decide, change or delete an EgressApproval
      reason: Forbidden
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: egress-warden-approvals-agents
  labels:
    {{- $labels | nindent 4 }}
spec:
  policyName: egress-warden-approvals-agents
  validationActions: [Deny]
  paramRef:
    selector:
      matchExpressions:
        - {key: egress-warden.dev/mode, operator: Exists}
    parameterNotFoundAction: Allow
