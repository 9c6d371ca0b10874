# A restored composite has a new UID. The garbage collector takes an object that still names the old
# one for garbage, and deletes it within seconds.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: slipway-no-stale-owners
spec:
  failurePolicy: Fail
  matchConstraints:
    objectSelector:
      matchExpressions:
        - {key: crossplane.io/composite, operator: Exists}
    resourceRules:
      - apiGroups: ["*"]
        apiVersions: ["*"]
        resources: ["*"]
        operations: [CREATE]
  matchConditions:
    # Either sign will do, so that an installation with another service account can still compose.
    - name: not-sent-by-crossplane
      expression: >-
        !request.?options.?fieldManager.orValue('').startsWith('apiextensions.crossplane.io/composed') &&
        !request.userInfo.?username.orValue('').matches('^system:serviceaccount:[^:]+:crossplane$')
  validations:
    - expression: >-
        !object.metadata.?ownerReferences.orValue([]).exists(owner,
        owner.apiVersion.startsWith('crossplane.redhat-cop.com/') && owner.kind in ['xAro', 'xRosa', 'xClusterAccess'])
      reason: Forbidden
      message: >-
        this object names an owner from before the backup, so the garbage collector would delete it and what it
        stands for. Remove metadata.ownerReferences; its claim will take it up again
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: slipway-no-stale-owners
spec:
  policyName: slipway-no-stale-owners
  validationActions: [Deny]
---
# A claim from Git does not name a restored composite, so Crossplane would give it a second one. The two would compete
# for the cluster or the grant, and the one without a claim could never be deleted through Git.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: slipway-no-restored-composites
spec:
  failurePolicy: Fail
  matchConstraints:
    resourceRules:
      - apiGroups: [crossplane.redhat-cop.com]
        apiVersions: ["*"]
        resources: [xaros, xrosas, xclusteraccesses]
        operations: [CREATE]
  matchConditions:
    - name: names-a-claim
      expression: has(object.spec.claimRef)
    - name: not-sent-by-crossplane
      expression: >-
        !request.?options.?fieldManager.orValue('').startsWith('apiextensions.crossplane.io/claim') &&
        !request.userInfo.?username.orValue('').matches('^system:serviceaccount:[^:]+:crossplane$')
  variables:
    - name: holdsResources
      expression: >-
        object.spec.?resourceRefs.orValue([]).exists(ref,
        !(ref.kind in ['ConfigMap', 'Secret', 'Usage', 'ClusterUsage', 'VersionCheck', 'AccessGrant']))
    # The provider sets this annotation once Vault has the cluster's copy.
    - name: isCopied
      expression: "'slipway.crossplane.io/ask-vault' in object.metadata.?annotations.orValue({})"
  validations:
    # Without a copy, the composite may be all that knows which resources are the cluster's.
    - expression: variables.holdsResources && !variables.isCopied
      reason: Forbidden
      messageExpression: >-
        'this composite is not needed, and nothing is lost without it: the claim ' + object.spec.claimRef.namespace +
        '/' + object.spec.claimRef.name + ' makes its own and takes everything up again. Go on with the restore'
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: slipway-no-restored-composites
spec:
  policyName: slipway-no-restored-composites
  validationActions: [Deny]
