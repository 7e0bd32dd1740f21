# Client-side `kubectl apply` drops a field without a value before the CRD can refuse it, so a bare `approval:` would
# become a rule that asks nobody. Its annotation still has the object as written.
{{ include "egress-warden.admissionPolicy" (list . "bare-fields") }}
  matchConstraints:
    resourceRules:
      - apiGroups: [egress-warden.dev]
        apiVersions: ["*"]
        operations: [CREATE, UPDATE]
        resources: [egresspermissions, egresscredentials]
  variables:
    - name: annotation
      expression: "'kubectl.kubernetes.io/last-applied-configuration'"
    - name: written
      expression: object.metadata.?annotations[?variables.annotation].orValue('')
    # kubectl sorts the keys, so the metadata, whose nulls are harmless, comes before the spec.
    - name: bare
      expression: >-
        variables.written.find(r'"spec":\{.*').find(r'[{,]"[^"]+":null[,}]').find('".+"')
  validations:
    - expression: >-
        variables.bare in ['', '"status"'] ||
        oldObject != null && oldObject.metadata.?annotations[?variables.annotation].orValue('') == variables.written
      messageExpression: >-
        'the field ' + variables.bare + ' has no value, and kubectl would drop it. Give it one, such as {}, or remove it'
      reason: Invalid
