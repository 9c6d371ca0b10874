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
    # Before and after, each as its configuration and its backend file without comments. Strings are matched first,
    # since they may hold the signs of a comment.
    - name: code
      expression: >-
        [oldObject.spec, object.spec].map(spec, [spec.?configuration.orValue(''), spec.?backendFile.orValue('')].map(text,
        text.findAll(r'(?s)"([^"\\\n]|\\.)*"|#[^\n]*|//[^\n]*|/\*.*?\*/|[^"#/]+|.')
        .filter(it, !it.startsWith('#') && !it.startsWith('//') && !it.startsWith('/*')).join('')))
    # The backend's type, and the arguments that say where its state lies, less any login in them. The second list has
    # words that other blocks use too, so those count only inside the backend.
    - name: places
      expression: >-
        variables.code.map(code, (
        (code[0] + '\n' + code[1]).findAll(
        r'\bbackend\s+"[^"]*"|\b(bucket|key|prefix|workspace_key_prefix|storage_account_name|container_name|secret_suffix|schema_name)\s*=\s*("[^"]*"|[\w.]+)') +
        (code[0].find(r'\bbackend\s+"[^"]*"\s*\{([^{}]|\{([^{}]|\{[^{}]*\})*\})*\}') + '\n' + code[1]).findAll(
        r'\b(namespace|path|workspace_dir|address|conn_str|table_name|endpoint|s3|host|hostname|organization|name)\s*=\s*("[^"]*"|[\w.]+)')
        ).map(found, found.replace(found.find(r'[^/@"]*@|password=[^ "]*'), '').replace(' ', '')))
    # State names the key provider that encrypted it.
    - name: keyProviders
      expression: variables.code.map(code, code[0].findAll(r'\bkey_provider\s+"[^"]*"\s+"[^"]*"').map(it, it.replace(' ', '')))
    - name: passphrases
      expression: variables.code.map(code, code[0].findAll(r'\bpassphrase\s*=[^\n}]*').map(it, it.replace(' ', '').trim()))
    # The credentials that a passphrase is read from, both before and after.
    - name: keptSources
      expression: >-
        oldObject.spec.?credentials.orValue([]).filter(it, variables.passphrases.all(lines,
        lines.exists(line, line.contains('"' + it.filename + '"'))))
  validations:
    - expression: sets.equivalent(variables.places[0], variables.places[1])
      reason: Forbidden
      message: >-
        this changes where Terraform state is kept, and the Workspaces that use this ProviderConfig would lose theirs.
        For new clusters, make another ProviderConfig. If you have copied the state, give the annotation
        slipway.crossplane.io/change-unchecked a new value in the same edit
    # Each step of a rotation keeps one of the passphrases.
    - expression: >-
        [variables.keyProviders, variables.passphrases].all(it, size(it[0]) == 0 || sets.intersects(it[0], it[1])) &&
        variables.keptSources.all(was, was in object.spec.?credentials.orValue([]))
      reason: Forbidden
      message: >-
        this renames the key provider or takes the state passphrase from another place, and existing state could no longer
        be read. Rotate it as docs/operating/runner.md says. If state stays readable, give the annotation
        slipway.crossplane.io/change-unchecked a new value in the same edit
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: slipway-keep-backend
spec:
  policyName: slipway-keep-backend
  validationActions: [Deny]
