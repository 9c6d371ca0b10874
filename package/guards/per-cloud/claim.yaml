# Refuses to delete a claim, or its namespace, unless ../common/composite.yaml will then let the composite go.
# The verdict comes from the composite, because a claim that is being deleted is never synced to it again.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: slipway-protect-claim
spec:
  failurePolicy: Ignore
  matchConstraints:
    resourceRules:
      - apiGroups: [crossplane.redhat-cop.com]
        apiVersions: ["*"]
        resources: [aros, rosas]
        operations: [DELETE]
      - apiGroups: [""]
        apiVersions: [v1]
        resources: [namespaces]
        operations: [DELETE]
  matchConditions:
    - name: would-delete-this-composite
      expression: >-
        has(params.spec.claimRef) && (request.kind.kind == 'Namespace' ?
        params.spec.claimRef.namespace == oldObject.metadata.name :
        params.spec.claimRef.namespace == oldObject.metadata.namespace &&
        params.spec.claimRef.name == oldObject.metadata.name &&
        params.spec.claimRef.kind == request.kind.kind &&
        params.metadata.name == dyn(oldObject).spec.?resourceRef.?name.orValue(''))
    - name: not-under-way
      expression: "!has(oldObject.metadata.deletionTimestamp) && !has(params.metadata.deletionTimestamp)"
    # The condition turns False a pass before the cluster's own object is referenced.
    - name: has-or-is-about-to-have-a-cluster
      expression: >-
        params.spec.?resourceRefs.orValue([]).exists(ref, ref.kind in ['Workspace', 'AroCluster', 'RosaCluster']) ||
        params.?status.?conditions.orValue([]).exists(c, c.type == 'Deletable' && c.status == 'False')
  variables:
    - name: claim
      expression: >-
        '-n ' + params.spec.claimRef.namespace + ' ' + params.spec.claimRef.kind.lowerAscii() + '/' +
        params.spec.claimRef.name
    - name: compositeLeavesCluster
      expression: has(params.spec.adopt) && !params.spec.adopt.?destroyWithClaim.orValue(false)
    - name: claimLeavesCluster
      expression: >-
        request.kind.kind == 'Namespace' ? variables.compositeLeavesCluster :
        has(dyn(oldObject).spec.adopt) && !dyn(oldObject).spec.adopt.?destroyWithClaim.orValue(false)
    - name: harm
      expression: >-
        variables.compositeLeavesCluster ?
        'stop managing a protected cluster, and remove its credentials from Vault' : 'destroy a protected cluster'
    - name: compositeIsProtected
      expression: params.spec.?deletionProtection.orValue(true)
    - name: claimIsProtected
      expression: >-
        request.kind.kind == 'Namespace' ? variables.compositeIsProtected :
        dyn(oldObject).spec.?deletionProtection.orValue(true)
    - name: verdicts
      expression: >-
        params.?status.?conditions.orValue([]).filter(c,
        c.type == 'Deletable' && c.status != 'Unknown' && c.reason != 'NoCluster')
  validations:
    - expression: "!variables.claimIsProtected"
      reason: Forbidden
      messageExpression: >-
        'this would ' + variables.harm + '. To allow that, run: kubectl patch ' + variables.claim +
        ' --type=merge -p \'{"spec":{"deletionProtection":false}}\'. To keep the cluster and remove only its claim, ' +
        'run: slipway release ' + variables.claim
    - expression: "!variables.compositeIsProtected"
      reason: Forbidden
      message: >-
        protection is off, but Crossplane has not passed that on yet. Try again in a moment; if the claim is paused,
        remove its annotation crossplane.io/paused
    - expression: variables.verdicts.all(c, c.status == 'True')
      reason: Forbidden
      messageExpression: >-
        'protection is off, but the Deletable condition is still False (' + variables.verdicts[0].reason +
        '). Try again after: kubectl wait ' + variables.claim + ' --for=condition=Deletable'
    # A verdict from before destroyWithClaim was switched off says nothing about the cluster's own object.
    - expression: >-
        !variables.claimLeavesCluster ||
        (variables.compositeLeavesCluster && variables.verdicts.all(c, c.reason == 'LeavesCluster'))
      reason: Forbidden
      message: >-
        destroyWithClaim is off, but that has not reached the cluster's object yet. Try again in a moment; if the claim
        is paused, remove its annotation crossplane.io/paused
    - expression: >-
        size(variables.verdicts) > 0 ||
        params.metadata.?annotations[?'slipway.crossplane.io/delete-unchecked'].orValue('') == 'true'
      reason: Forbidden
      messageExpression: >-
        'protection is off, but function-slipway has not said what a deletion must keep. Wait for it or, to destroy ' +
        'the cluster regardless, run: kubectl annotate ' + variables.claim + ' slipway.crossplane.io/delete-unchecked=true'
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: slipway-protect-claim
spec:
  policyName: slipway-protect-claim
  validationActions: [Deny]
  paramRef: {selector: {}, parameterNotFoundAction: Allow}
