# Deleting the XRD of ClusterAccess, or one of its CRDs, revokes every grant on the hub at once.
# It fails open because a hub need not offer grants. startup.yaml covers the time in which it cannot read them.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: slipway-protect-access
spec:
  failurePolicy: Ignore
  paramKind: {apiVersion: crossplane.redhat-cop.com/v1alpha1, kind: xClusterAccess}
  matchConstraints:
    resourceRules:
      - apiGroups: [apiextensions.crossplane.io]
        apiVersions: ["*"]
        resources: [compositeresourcedefinitions]
        operations: [DELETE]
      - apiGroups: [apiextensions.k8s.io]
        apiVersions: ["*"]
        resources: [customresourcedefinitions]
        operations: [DELETE]
  validations:
    - expression: >-
        !(oldObject.metadata.name in ['xclusteraccesses.crossplane.redhat-cop.com',
        'clusteraccesses.crossplane.redhat-cop.com', 'accessgrants.slipway.crossplane.io'])
      reason: Forbidden
      message: this would revoke every grant. First delete each ClusterAccess, which `kubectl get clusteraccesses -A` lists
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: slipway-protect-access
spec:
  policyName: slipway-protect-access
  validationActions: [Deny]
  paramRef: {selector: {}, parameterNotFoundAction: Allow}
