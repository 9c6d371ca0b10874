# The last line of defence: every way of deleting a claim ends in a delete of its composite.
# Crossplane is not exempt, because it sends this delete when an XRD goes.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: slipway-protect-composite
spec:
  failurePolicy: Fail
  matchConstraints:
    resourceRules:
      - apiGroups: [crossplane.redhat-cop.com]
        apiVersions: ["*"]
        resources: [xaros, xrosas]
        operations: [DELETE]
  matchConditions:
    - name: has-composed-something
      expression: has(oldObject.spec.resourceRefs)
  variables:
    # Not the Deletable condition: that turns False earlier, when the claim's delete may already have been let through.
    - name: hasCluster
      expression: oldObject.spec.resourceRefs.exists(ref, ref.kind in ['Workspace', 'AroCluster', 'RosaCluster'])
    - name: annotations
      expression: oldObject.metadata.?annotations.orValue({})
    - name: isTerminating
      expression: has(oldObject.metadata.deletionTimestamp)
    - name: orphans
      expression: request.?options.?propagationPolicy.orValue('') == 'Orphan'
    # Unless the composite is paused, a pass under way can put back an owner reference that was just removed.
    - name: isRelease
      expression: variables.orphans && variables.annotations[?'crossplane.io/paused'].orValue('') == 'true'
    - name: isExempt
      expression: variables.isTerminating || variables.isRelease || !variables.hasCluster
    # NoCluster is out of date here. Crossplane can write a condition back from its cache, long after it changed.
    - name: verdicts
      expression: >-
        oldObject.?status.?conditions.orValue([]).filter(c,
        c.type == 'Deletable' && c.status != 'Unknown' && c.reason != 'NoCluster')
    - name: harm
      expression: >-
        has(oldObject.spec.adopt) && !oldObject.spec.adopt.?destroyWithClaim.orValue(false) ?
        'stop managing a protected cluster, and remove its credentials from Vault' : 'destroy a protected cluster'
    - name: claim
      expression: >-
        has(oldObject.spec.claimRef) ?
        '-n ' + oldObject.spec.claimRef.namespace + ' ' + oldObject.spec.claimRef.kind.lowerAscii() + '/' +
        oldObject.spec.claimRef.name : oldObject.kind.lowerAscii() + '/' + oldObject.metadata.name
  validations:
    # A second delete replaces the first one's propagation policy.
    - expression: >-
        !variables.hasCluster || !variables.isTerminating || variables.orphans ||
        !('orphan' in oldObject.metadata.?finalizers.orValue([]))
      reason: Forbidden
      message: this composite is being released, and another delete now would destroy its cluster. Wait until it is gone
    - expression: variables.isExempt || !oldObject.spec.?deletionProtection.orValue(true)
      reason: Forbidden
      messageExpression: >-
        'this would ' + variables.harm + '. To allow that, run: kubectl patch ' + variables.claim +
        ' --type=merge -p \'{"spec":{"deletionProtection":false}}\'. If the claim is already being deleted, patch ' +
        oldObject.kind.lowerAscii() + '/' + oldObject.metadata.name + ' instead'
    - expression: variables.isExempt || variables.verdicts.all(c, c.status == 'True')
      reason: Forbidden
      messageExpression: >-
        'protection is off, but the Deletable condition is still False (' + variables.verdicts[0].reason +
        '). Try again once it is True'
    - expression: >-
        variables.isExempt || size(variables.verdicts) > 0 ||
        variables.annotations[?'slipway.crossplane.io/delete-unchecked'].orValue('') == 'true'
      reason: Forbidden
      messageExpression: >-
        'protection is off, but function-slipway has not said what a deletion must keep. Wait for it or, to destroy ' +
        'the cluster regardless, run: kubectl annotate ' + variables.claim + ' slipway.crossplane.io/delete-unchecked=true'
    # The provider removes this annotation once the claim is being deleted, and Vault says that the cluster is this hub's.
    - expression: >-
        variables.isTerminating || variables.isRelease || !('slipway.crossplane.io/ask-vault' in variables.annotations)
      reason: Forbidden
      messageExpression: >-
        'a teardown starts once the claim is deleted and provider-slipway has heard from Vault that no other hub ' +
        'manages the cluster. If this lasts, see: slipway status ' + variables.claim
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: slipway-protect-composite
spec:
  policyName: slipway-protect-composite
  validationActions: [Deny]
