# Without its passphrase no state can be read, and so no cluster changed or destroyed.
# It fails open because a hub may run provider-terraform, which has no such kind and encrypts no state.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: slipway-keep-passphrase
spec:
  failurePolicy: Ignore
  paramKind: {apiVersion: opentofu.upbound.io/v1beta1, kind: ProviderConfig}
  matchConstraints:
    resourceRules:
      - apiGroups: [""]
        apiVersions: [v1]
        resources: [secrets]
        operations: [UPDATE, DELETE]
  matchConditions:
    - name: is-read-by-a-config-with-users
      expression: >-
        params.?status.?users.orValue(0) > 0 && params.spec.?credentials.orValue([]).exists(it, has(it.secretRef) &&
        it.secretRef.name == oldObject.metadata.name && it.secretRef.namespace == oldObject.metadata.namespace)
  variables:
    - name: passphrases
      expression: params.spec.?configuration.orValue('').findAll(r'\bpassphrase\s*=.*')
    # The keys of this Secret that hold a passphrase.
    - name: keys
      expression: >-
        params.spec.credentials.filter(it, has(it.secretRef) && it.secretRef.name == oldObject.metadata.name &&
        it.secretRef.namespace == oldObject.metadata.namespace && it.secretRef.key in oldObject.?data.orValue({}) &&
        variables.passphrases.exists(line, line.contains('"' + it.filename + '"'))).map(it, it.secretRef.key)
    - name: annotations
      expression: oldObject.metadata.?annotations.orValue({})
  validations:
    - expression: >-
        request.operation != 'DELETE' || size(variables.keys) == 0 ||
        variables.annotations[?'slipway.crossplane.io/delete-unchecked'].orValue('') == 'true'
      reason: Forbidden
      messageExpression: >-
        'this holds the passphrase of the state of every Workspace that uses the ProviderConfig ' + params.metadata.name +
        '. Delete their claims first'
    - expression: >-
        request.operation != 'UPDATE' ||
        variables.keys.all(key, key in object.?data.orValue({}) && object.data[key] == oldObject.data[key]) ||
        !(object.metadata.?annotations[?'slipway.crossplane.io/change-unchecked'].orValue('') in
        ['', variables.annotations[?'slipway.crossplane.io/change-unchecked'].orValue('')])
      reason: Forbidden
      messageExpression: >-
        'this changes the passphrase of the ProviderConfig ' + params.metadata.name + ', whose state could then no ' +
        'longer be read. Rotate it as docs/operating/runner.md says. To put the right one back, give the annotation ' +
        'slipway.crossplane.io/change-unchecked a new value in the same edit'
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: slipway-keep-passphrase
spec:
  policyName: slipway-keep-passphrase
  validationActions: [Deny]
  paramRef: {selector: {}, parameterNotFoundAction: Allow}
