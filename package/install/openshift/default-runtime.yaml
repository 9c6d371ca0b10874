# For the cloud providers, which Crossplane installs as dependencies and so runs with the default settings.
apiVersion: pkg.crossplane.io/v1beta1
kind: DeploymentRuntimeConfig
metadata:
  name: default
spec:
  deploymentTemplate:
    spec:
      selector: {}
      template:
        spec:
          # Naming no user keeps Crossplane from asking for 2000, which OpenShift refuses.
          securityContext:
            runAsNonRoot: true
            seccompProfile: {type: RuntimeDefault}
          containers:
            - name: package-runtime
              securityContext:
                allowPrivilegeEscalation: false
                capabilities: {drop: [ALL]}
