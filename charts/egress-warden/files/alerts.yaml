# Prometheus rules. The chart fills each ${name} from monitoring.alerts.
#
# A labelled counter appears with its first call, and increase() cannot see that first step. So where a single call
# matters, "X unless X offset ..." adds the series that are new.
groups:
  - name: egress-warden
    rules:
      - alert: EgressWardenRefusalBurst
        expr: |
          sum by (namespace, service_account) (
            (egress_warden_refusals_total unless egress_warden_refusals_total offset 5m)
            or increase(egress_warden_refusals_total[5m])
          ) > ${refusalsInFiveMinutes}
        labels: {severity: warning}
        annotations:
          summary: Many calls of {{ $labels.namespace }}/{{ $labels.service_account }} are being refused.
          description: The agent is probing, looping or lacks a permission. Its events give each reason.
      - alert: EgressWardenPrivateAddress
        expr: |
          sum by (namespace, service_account) (
            (
              egress_warden_refusals_total{reason="address-not-allowed"}
              unless egress_warden_refusals_total offset 10m
            )
            or increase(egress_warden_refusals_total{reason="address-not-allowed"}[10m])
          ) > 0
        labels: {severity: warning}
        annotations:
          summary: '{{ $labels.namespace }}/{{ $labels.service_account }} tried to reach a private address.'
          description: Nothing was sent. Look for address-not-allowed in its events, and at who controls that name.
      - alert: EgressWardenPolicyStale
        expr: egress_warden_policy_age_seconds > ${policyAgeSeconds}
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: Gateway {{ $labels.instance }} has lost the API server.
          description: It does not see revocations, and past --max-policy-age it attaches no credentials.
      - alert: EgressWardenPolicyInvalid
        expr: max by (kind) (egress_warden_policy_invalid_objects) > 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: An {{ $labels.kind }} is invalid and grants nothing.
          description: Its Accepted condition says why.
      - alert: EgressWardenAuditFailing
        expr: egress_warden_audit_up == 0 or increase(egress_warden_audit_failures_total[10m]) > 0
        labels: {severity: critical}
        annotations:
          summary: Gateway {{ $labels.instance }} has failed to write its audit log.
          description: While that lasts, every call gets 503. The gateway's log has the error.
      - alert: EgressWardenAuditDiskFilling
        expr: predict_linear(egress_warden_audit_free_bytes[6h], 3 * 86400) < 0
        for: 1h
        labels: {severity: warning}
        annotations:
          summary: The audit volume of {{ $labels.instance }} will be full within three days.
          description: A gateway with a full volume sends nothing. Grow the volume, or set audit.retention.
      - alert: EgressWardenEventsDropped
        expr: increase(egress_warden_events_dropped_total[10m]) > 0
        labels: {severity: warning}
        annotations:
          summary: Gateway {{ $labels.instance }} is dropping events.
          description: Its standard output is blocked or closed, so heads go unpublished too. The sealed log goes on.
      - alert: EgressWardenCredentialExpiring
        expr: |
          min by (namespace, credential) (egress_warden_credential_expiry_timestamp_seconds) - time()
            < ${expiryDays} * 86400
        labels: {severity: warning}
        annotations:
          summary: Credential {{ $labels.credential }} expires soon, or has expired.
          description: Calls with it are refused after its expiresAt. Ask its owner to rotate it.
      - alert: EgressWardenCAExpiring
        expr: min(egress_warden_ca_expiry_timestamp_seconds) - time() < ${expiryDays} * 86400
        labels: {severity: critical}
        annotations:
          summary: The gateways' CA expires soon, or has expired.
          description: Agents' TLS connections fail after that. Rotate the CA.
