# For up to 30 seconds after it starts, an API server cannot give custom resources to a policy. The policies that read
# a kind which a hub may lack must then let a request through, or they would refuse it for good on such a hub.
#
# These two have no verdict of their own. They read a kind that every hub has, and fail closed during that time.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: slipway-protect-at-startup
spec:
  failurePolicy: Fail
  paramKind: {apiVersion: protection.crossplane.io/v1beta1, kind: ClusterUsage}
  matchConstraints:
    resourceRules:
      - apiGroups: [""]
        apiVersions: [v1]
        resources: [namespaces]
        operations: [DELETE]
      - apiGroups: [apiextensions.crossplane.io]
        apiVersions: ["*"]
        resources: [compositeresourcedefinitions]
        operations: [DELETE]
      - apiGroups: [apiextensions.k8s.io]
        apiVersions: ["*"]
        resources: [customresourcedefinitions]
        operations: [DELETE]
      - apiGroups: [opentofu.upbound.io, tf.upbound.io]
        apiVersions: ["*"]
        resources: [workspaces]
        operations: [DELETE]
      - apiGroups: [slipway.crossplane.io]
        apiVersions: ["*"]
        resources: [aroclusters, rosaclusters]
        operations: [DELETE]
  validations:
    - expression: "true"
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: slipway-protect-at-startup
spec:
  policyName: slipway-protect-at-startup
  validationActions: [Deny]
  paramRef: {name: none, parameterNotFoundAction: Allow}
---
# For passphrase.yaml. Refusing this everywhere would disturb the whole hub, so it covers the namespace of the install.
# Crossplane edits Secrets there as it starts, so an edit is refused only by the name that the install gives.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: slipway-protect-secrets-at-startup
spec:
  failurePolicy: Fail
  paramKind: {apiVersion: protection.crossplane.io/v1beta1, kind: ClusterUsage}
  matchConstraints:
    namespaceSelector:
      matchLabels: {kubernetes.io/metadata.name: crossplane-system}
    resourceRules:
      - apiGroups: [""]
        apiVersions: [v1]
        resources: [secrets]
        operations: [DELETE]
      - apiGroups: [""]
        apiVersions: [v1]
        resources: [secrets]
        resourceNames: [state-encryption]
        operations: [UPDATE]
  validations:
    - expression: "true"
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: slipway-protect-secrets-at-startup
spec:
  policyName: slipway-protect-secrets-at-startup
  validationActions: [Deny]
  paramRef: {name: none, parameterNotFoundAction: Allow}
