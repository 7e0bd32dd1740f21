# Judges pods as the webhooks left them. An update is judged only on what it adds, so older pods can still be removed.
{{ include "egress-warden.admissionPolicy" (list . "pods") }}
  matchConstraints:
    namespaceSelector:
      {{- include "egress-warden.enforced" . | nindent 6 }}
    resourceRules:
      - {apiGroups: [""], apiVersions: [v1], operations: [CREATE, UPDATE], resources: [pods]}
      - {apiGroups: [""], apiVersions: [v1], operations: [UPDATE], resources: [pods/ephemeralcontainers]}
  variables:
    - name: debuggers
      expression: >-
        oldObject == null ? [] : object.spec.?ephemeralContainers.orValue([])
          .filter(c, !oldObject.spec.?ephemeralContainers.orValue([]).exists(old, old.name == c.name)).map(c, dyn(c))
    - name: added
      expression: >-
        oldObject != null ? variables.debuggers :
        (object.spec.containers + object.spec.?initContainers.orValue([])).map(c, dyn(c))
    - name: gated
      expression: object.spec.?initContainers[?0].?name.orValue('') == 'egress-warden-gate'
    # Pod Security's baseline, and four that reach no further than the pod's own processes.
    - name: harmless
      expression: >-
        ['AUDIT_WRITE', 'CHOWN', 'DAC_OVERRIDE', 'FOWNER', 'FSETID', 'KILL', 'MKNOD', 'NET_BIND_SERVICE', 'SETFCAP',
         'SETGID', 'SETPCAP', 'SETUID', 'SYS_CHROOT', 'IPC_LOCK', 'SYS_NICE', 'SYS_PTRACE', 'SYS_RESOURCE']
    # A second network interface, or leave to send from other addresses.
    - name: rewiring
      expression: >-
        ['k8s.v1.cni.cncf.io/networks', 'v1.multus-cni.io/default-network', 'cni.projectcalico.org/allowedSourcePrefixes']
    # The node makes these calls, so no NetworkPolicy sees them.
    - name: handlers
      expression: >-
        variables.added.map(c, [c.?startupProbe, c.?readinessProbe, c.?livenessProbe, c.?lifecycle.?postStart, c.?lifecycle.?preStop])
  validations:
    - expression: >-
        size(variables.added) == 0 ||
        !(object.spec.?hostNetwork.orValue(false) || object.spec.?hostPID.orValue(false) || object.spec.?hostIPC.orValue(false))
      message: a pod with hostNetwork, hostPID or hostIPC could slip past egress-warden
      reason: Forbidden
    - expression: size(variables.added) == 0 || !object.spec.?volumes.orValue([]).exists(v, has(v.hostPath))
      message: a pod with a hostPath volume could slip past egress-warden
      reason: Forbidden
    - expression: >-
        oldObject != null || object.spec.?volumes.orValue([]).all(v,
          has(v.configMap) || has(v.csi) || has(v.downwardAPI) || has(v.emptyDir) || has(v.ephemeral) || has(dyn(v).image) ||
          has(v.persistentVolumeClaim) || has(v.projected) || has(v.secret))
      message: a volume that names its own server, such as nfs or iscsi, could slip past egress-warden. Use a PersistentVolumeClaim
      reason: Forbidden
    - expression: >-
        variables.handlers.all(list, list.all(h, h.?httpGet.?host.orValue('') == '' && h.?tcpSocket.?host.orValue('') == ''))
      message: a probe or lifecycle hook with a host could slip past egress-warden, because the node makes the call
      reason: Forbidden
    - expression: "!variables.added.exists(c, c.?securityContext.?privileged.orValue(false))"
      message: a privileged container could slip past egress-warden
      reason: Forbidden
    - expression: >-
        variables.added.all(c, c.?securityContext.?capabilities.?add.orValue([]).all(name, name in variables.harmless))
      messageExpression: >-
        'a container that adds a capability such as NET_ADMIN, NET_RAW or SYS_ADMIN could slip past egress-warden. It may add only ' +
        variables.harmless.join(', ')
      reason: Forbidden
    - expression: >-
        variables.added.all(c, c.?securityContext.?capabilities.?drop.orValue([]).exists(name, name in ['ALL', 'NET_RAW']))
      message: a container that keeps NET_RAW could slip past egress-warden. Drop NET_RAW or ALL
      reason: Forbidden
    - expression: >-
        variables.rewiring.all(name, !object.metadata.?annotations[?name].hasValue() ||
          oldObject != null && object.metadata.?annotations[?name] == oldObject.metadata.?annotations[?name])
      messageExpression: "'a pod could slip past egress-warden with any of the annotations ' + variables.rewiring.join(', ')"
      reason: Forbidden
    - expression: oldObject != null || variables.gated
      message: the first init container must be egress-warden-gate, which egress-warden's pod webhook adds
      reason: Forbidden
    - expression: >-
        oldObject == null || !variables.gated || object.spec.initContainers[0].image == oldObject.spec.initContainers[0].image
      message: the image of egress-warden-gate cannot be changed
      reason: Forbidden
    # The kubelet starts an ephemeral container without waiting for init containers.
    - expression: >-
        size(variables.debuggers) == 0 || !variables.gated || oldObject.status.?initContainerStatuses.orValue([])
          .exists(s, s.name == 'egress-warden-gate' && s.?state.?terminated.?exitCode.orValue(1) == 0)
      message: an ephemeral container must wait until egress-warden-gate has found the pod confined
      reason: Forbidden
