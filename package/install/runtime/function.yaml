apiVersion: pkg.crossplane.io/v1
kind: Function
metadata:
  # The Compositions call it by this name.
  name: function-slipway
spec:
  package: function-slipway
  runtimeConfigRef: {name: function-slipway}
---
apiVersion: pkg.crossplane.io/v1beta1
kind: DeploymentRuntimeConfig
metadata:
  name: function-slipway
spec:
  deploymentTemplate:
    spec:
      # With no function to answer, every claim's reconcile hangs for two minutes.
      replicas: 2
      selector: {}
      template:
        spec:
          # The function calls nothing.
          automountServiceAccountToken: false
          # Naming no user keeps Crossplane from asking for 2000, which OpenShift refuses.
          securityContext:
            runAsNonRoot: true
            seccompProfile: {type: RuntimeDefault}
          containers:
            - name: package-runtime
              securityContext:
                allowPrivilegeEscalation: false
                readOnlyRootFilesystem: true
                capabilities: {drop: [ALL]}
              resources:
                requests: {cpu: 10m, memory: 32Mi}
                limits: {memory: 512Mi}
              livenessProbe:
                httpGet: {path: /healthz, port: metrics}
              readinessProbe:
                httpGet: {path: /readyz, port: metrics}
