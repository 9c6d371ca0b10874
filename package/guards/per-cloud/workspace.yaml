# Keeps the object that stands for the cluster: a Workspace, an AroCluster or a RosaCluster.
#
# A Usage refuses this delete too, but remembers it, and replays it when the Usage goes. Policies run
# before webhooks, so nothing is remembered. The replay is Crossplane's own request, and is not exempt.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: slipway-protect-workspace
spec:
  failurePolicy: Ignore
  matchConstraints:
    resourceRules:
      - apiGroups: [opentofu.upbound.io, tf.upbound.io]
        apiVersions: ["*"]
        resources: [workspaces]
        operations: [DELETE]
      - apiGroups: [slipway.crossplane.io]
        apiVersions: ["*"]
        resources: [aroclusters, rosaclusters]
        operations: [DELETE]
  matchConditions:
    - name: belongs-to-this-composite
      expression: >-
        params.spec.?resourceRefs.orValue([]).exists(ref, ref.kind == request.kind.kind &&
        ref.?name.orValue('') == oldObject.metadata.name && ref.apiVersion.startsWith(request.kind.group + '/'))
    - name: not-under-way
      expression: "!has(oldObject.metadata.deletionTimestamp) && !has(params.metadata.deletionTimestamp)"
  variables:
    - name: harm
      expression: >-
        has(params.spec.adopt) && !params.spec.adopt.?destroyWithClaim.orValue(false) ? 'stop managing' : 'destroy'
  validations:
    # Crossplane takes this label off what a Composition has dropped, just before deleting it.
    - expression: >-
        !params.spec.?deletionProtection.orValue(true) &&
        !('crossplane.io/composite' in oldObject.metadata.?labels.orValue({}))
      reason: Forbidden
      messageExpression: >-
        'this would ' + variables.harm + ' the cluster of ' + (has(params.spec.claimRef) ?
        'the ' + params.spec.claimRef.kind + ' ' + params.spec.claimRef.namespace + '/' + params.spec.claimRef.name :
        'the ' + params.kind + ' ' + params.metadata.name) +
        '. To do that, set its spec.deletionProtection to false and delete it, not its ' + request.kind.kind
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: slipway-protect-workspace
spec:
  policyName: slipway-protect-workspace
  validationActions: [Deny]
  paramRef: {selector: {}, parameterNotFoundAction: Allow}
