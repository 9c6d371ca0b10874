# The pod that builds clusters. An apply runs for an hour in this one process, and one that is cut short leaves a
# locked state and a Workspace that waits for a person. So much of this file keeps the pod where it is.
apiVersion: pkg.crossplane.io/v1
kind: Provider
metadata:
  name: provider-opentofu
  annotations:
    # Deleting this deletes its CRDs, and with them the objects of every cluster.
    argocd.argoproj.io/sync-options: Prune=false,Delete=false
spec:
  package: xpkg.upbound.io/upbound/provider-opentofu:v1.0.2
  runtimeConfigRef: {name: provider-opentofu}
---
apiVersion: pkg.crossplane.io/v1beta1
kind: DeploymentRuntimeConfig
metadata:
  name: provider-opentofu
spec:
  # A cloud's workload identity needs a name that survives upgrades.
  serviceAccountTemplate:
    metadata:
      name: provider-opentofu
  deploymentTemplate:
    spec:
      selector: {}
      # Two pods would both work on every Workspace.
      strategy: {type: Recreate}
      template:
        metadata:
          labels:
            app.kubernetes.io/name: slipway-workspaces
          annotations:
            cluster-autoscaler.kubernetes.io/safe-to-evict: "false"
            karpenter.sh/do-not-disrupt: "true"
        spec:
          priorityClassName: slipway-workspaces
          # Naming no user keeps Crossplane from asking for 2000, which OpenShift refuses.
          securityContext:
            runAsNonRoot: true
            seccompProfile: {type: RuntimeDefault}
          containers:
            - name: package-runtime
              args:
                # Covers init, plan and apply together. The default of 20 minutes kills an install.
                - --timeout=150m
                # An apply holds its slot to the end. Keep this above the number of clusters that are built at once.
                - --max-reconcile-rate=8
              env:
                - {name: HOME, value: /tmp}
              securityContext:
                allowPrivilegeEscalation: false
                readOnlyRootFilesystem: true
                capabilities: {drop: [ALL]}
              # A node that is short of memory or disk first evicts the pods that use more than they requested.
              resources:
                requests: {cpu: "1", memory: 6Gi, ephemeral-storage: 24Gi}
                limits: {memory: 6Gi}
              volumeMounts:
                - {name: workspaces, mountPath: /tofu}
                - {name: tmp, mountPath: /tmp}
          # Each Workspace keeps its own plugins, up to 1 GiB. No sizeLimit, since passing one evicts the pod.
          volumes:
            - {name: workspaces, emptyDir: {}}
            - {name: tmp, emptyDir: {}}
---
apiVersion: scheduling.k8s.io/v1
kind: PriorityClass
metadata:
  name: slipway-workspaces
description: Keeps ordinary pods from preempting the one that builds clusters.
value: 1000000
---
# A drain of this pod's node waits until someone deletes the pod, at a time when no cluster is being built.
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: slipway-workspaces
  namespace: crossplane-system
spec:
  minAvailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels:
      app.kubernetes.io/name: slipway-workspaces
