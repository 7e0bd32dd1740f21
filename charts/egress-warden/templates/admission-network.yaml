# NetworkPolicies add up, so any other that allows egress would be a way past the gateway.
{{ include "egress-warden.admissionPolicy" (list . "network-policies") }}
  matchConstraints:
    namespaceSelector:
      {{- include "egress-warden.enforced" . | nindent 6 }}
    resourceRules:
      - {apiGroups: [networking.k8s.io], apiVersions: [v1], operations: [CREATE, UPDATE, DELETE], resources: [networkpolicies]}
  matchConditions:
    - name: not-the-controller
      expression: >-
        !({{ include "egress-warden.isController" . }})
  variables:
    - name: ours
      expression: "(object == null ? oldObject : object).metadata.?name.orValue('') == 'egress-warden'"
    - name: unchanged
      expression: request.operation == 'UPDATE' && object.spec == oldObject.spec
  validations:
    - expression: >-
        !variables.ours || variables.unchanged && object.metadata.?labels == oldObject.metadata.?labels ||
        request.operation == 'DELETE' && has(namespaceObject.metadata.deletionTimestamp)
      message: >-
        the NetworkPolicy egress-warden is kept by the controller. To open something, annotate the namespace with
        egress-warden.dev/allow-dns, allow-peers or allow-cidrs
      reason: Forbidden
    - expression: >-
        variables.ours || object == null || variables.unchanged ||
        !('Egress' in object.spec.policyTypes) || size(object.spec.?egress.orValue([])) == 0
      message: >-
        no other NetworkPolicy may allow egress in a namespace that egress-warden enforces. To open something, annotate
        the namespace with egress-warden.dev/allow-dns, allow-peers or allow-cidrs
      reason: Forbidden
---
# The same for the namespaced policies of Cilium, Calico and Antrea, where those are installed.
{{ include "egress-warden.admissionPolicy" (list . "plugin-policies") }}
  matchConstraints:
    namespaceSelector:
      {{- include "egress-warden.enforced" . | nindent 6 }}
    resourceRules:
      - apiGroups: [cilium.io, projectcalico.org, crd.projectcalico.org, crd.antrea.io]
        apiVersions: ["*"]
        operations: [CREATE, UPDATE]
        resources: [ciliumnetworkpolicies, networkpolicies]
  validations:
    - expression: >-
        oldObject != null && object.?spec == oldObject.?spec && object.?specs == oldObject.?specs ||
        (object.?specs.orValue([]) + [object.?spec.orValue({})]).all(spec, size(spec.?egress.orValue([])) == 0)
      message: no other network policy may have egress rules in a namespace that egress-warden enforces
      reason: Forbidden
---
{{ include "egress-warden.admissionPolicy" (list . "mode") }}
  matchConstraints:
    objectSelector:
      matchExpressions:
        - {key: egress-warden.dev/mode, operator: Exists}
    resourceRules:
      - {apiGroups: [""], apiVersions: [v1], operations: [CREATE, UPDATE], resources: [namespaces]}
  matchConditions:
    - name: sets-the-mode
      expression: >-
        object.metadata.?labels[?'egress-warden.dev/mode'].hasValue() && (oldObject == null ||
        object.metadata.?labels[?'egress-warden.dev/mode'] != oldObject.metadata.?labels[?'egress-warden.dev/mode'])
  validations:
    - expression: object.metadata.labels['egress-warden.dev/mode'] in ['enforce', 'observe']
      message: the label egress-warden.dev/mode must be "enforce" or "observe"
    - expression: "!(object.metadata.name in ['{{ .Release.Namespace }}', 'kube-system'])"
      message: egress-warden cannot govern its own namespace or kube-system, whose pods it needs in order to start
