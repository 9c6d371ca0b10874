# A Workspace that finds no state takes its cluster for one that has yet to be built.
# So while a ProviderConfig has users, the place of its state stays, and so does the source of each passphrase.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: slipway-keep-backend
spec:
  failurePolicy: Fail
  matchConstraints:
    resourceRules:
      - apiGroups: [opentofu.upbound.io, tf.upbound.io]
        apiVersions: ["*"]
        resources: [providerconfigs]
        operations: [UPDATE]
  matchConditions:
    - name: has-users
      expression: oldObject.?status.?users.orValue(0) > 0
    # A value that was left there from an earlier change does not count.
    - name: not-confirmed
      expression: >-
        object.metadata.?annotations[?'slipway.crossplane.io/change-unchecked'].orValue('') in
        ['', oldObject.metadata.?annotations[?'slipway.crossplane.io/change-unchecked'].orValue('')]
  variables:
    # Before and after: the backend's type, and the arguments that say where its state lies. Its login may change.
    # The second list has words that other blocks use too, so those count only inside the backend.
    - name: places
      expression: >-
        [oldObject.spec, object.spec].map(spec, (
        (spec.?configuration.orValue('') + '\n' + spec.?backendFile.orValue('')).findAll(
        r'\bbackend\s+"[^"]*"|\b(bucket|key|prefix|workspace_key_prefix|storage_account_name|container_name|secret_suffix|schema_name)\s*=\s*("[^"]*"|[\w.]+)') +
        (spec.?configuration.orValue('').find(r'\bbackend\s+"[^"]*"\s*\{([^{}]|\{([^{}]|\{[^{}]*\})*\})*\}') + '\n' +
        spec.?backendFile.orValue('')).findAll(
        r'\b(namespace|path|workspace_dir|address|conn_str|table_name|endpoint|s3|host|hostname|organization|name)\s*=\s*("[^"]*"|[\w.]+)')
        ).map(found, found.replace(' ', '')))
    - name: passphrases
      expression: oldObject.spec.?configuration.orValue('').findAll(r'\bpassphrase\s*=.*')
    # The credentials that hold a passphrase, and the passphrases that the new configuration still has.
    - name: sources
      expression: >-
        oldObject.spec.?credentials.orValue([]).filter(it,
        variables.passphrases.exists(line, line.contains('"' + it.filename + '"')))
    - name: remaining
      expression: object.spec.?configuration.orValue('').findAll(r'\bpassphrase\s*=.*')
    - name: in_use
      expression: variables.sources.filter(it, variables.remaining.exists(line, line.contains('"' + it.filename + '"')))
  validations:
    - expression: sets.equivalent(variables.places[0], variables.places[1])
      reason: Forbidden
      message: >-
        this changes where Terraform state is kept, and the Workspaces that use this ProviderConfig would lose theirs.
        For new clusters, make another ProviderConfig. If you have copied the state, give the annotation
        slipway.crossplane.io/change-unchecked a new value in the same edit
    # Each step of a rotation keeps one of the passphrases.
    - expression: >-
        size(variables.sources) == 0 || size(variables.in_use) > 0 &&
        variables.in_use.all(was, was in object.spec.?credentials.orValue([]))
      reason: Forbidden
      message: >-
        this takes the state passphrase from another place, and existing state could no longer be read. Rotate it as
        docs/runner.md says. If the value is the same, give the annotation slipway.crossplane.io/change-unchecked a new
        value in the same edit
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: slipway-keep-backend
spec:
  policyName: slipway-keep-backend
  validationActions: [Deny]
