# Name this in the Provider's spec.runtimeConfigRef.
apiVersion: pkg.crossplane.io/v1beta1
kind: DeploymentRuntimeConfig
metadata:
  name: provider-slipway
spec:
  # Crossplane would name the service account after each revision. The bindings in rbac/ and Vault's Kubernetes role
  # need a name that survives upgrades.
  serviceAccountTemplate:
    metadata:
      name: provider-slipway
  deploymentTemplate:
    spec:
      selector: {}
      template:
        spec:
          containers:
            - name: package-runtime
              livenessProbe:
                httpGet: {path: /healthz, port: metrics}
              readinessProbe:
                httpGet: {path: /readyz, port: metrics}
