# The pod that builds clusters. docs/operating/runner.md gives the reasons for its flags and sizes.
apiVersion: pkg.crossplane.io/v1
kind: Provider
metadata:
  name: provider-opentofu
  annotations:
    # Deleting this deletes its CRDs, and with them the objects of every cluster.
    argocd.argoproj.io/sync-options: Prune=false,Delete=false
spec:
  # Upbound serves a release for twelve months. Copy this one into your own registry: see docs/operating/runner.md.
  package: xpkg.upbound.io/upbound/provider-opentofu:v1.1.10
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
      strategy: {type: Recreate}
      template:
        metadata:
          labels:
            app.kubernetes.io/name: slipway-workspaces
          annotations:
            # A restart is safe, but every Workspace is then checked again. That is too much to pay for a tidier node.
            cluster-autoscaler.kubernetes.io/safe-to-evict: "false"
        spec:
          priorityClassName: slipway-workspaces
          # The runner gives its runs 30 seconds to save their state.
          terminationGracePeriodSeconds: 45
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
                # This only finds drift. provider-slipway wakes a Workspace when there is something to do.
                - --poll=12h
                - --poll-jitter=2h
                # A pod on a node that is cut off stops before its successor starts, so two never share a state.
                - --leader-election
              env:
                - {name: HOME, value: /tmp}
                - {name: PATH, value: "/slipway:/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"}
              securityContext:
                allowPrivilegeEscalation: false
                readOnlyRootFilesystem: true
                capabilities: {drop: [ALL]}
              # A node that is short of memory or disk first evicts the pods that use more than they requested.
              resources:
                requests: {cpu: "1", memory: 6Gi, ephemeral-storage: 8Gi}
                limits: {memory: 6Gi}
              volumeMounts:
                - {name: workspaces, mountPath: /tofu}
                - {name: tmp, mountPath: /tmp}
                - {name: script, mountPath: /slipway, readOnly: true}
          # No sizeLimit, since passing one evicts the pod.
          volumes:
            - {name: workspaces, emptyDir: {}}
            - {name: tmp, emptyDir: {}}
            # 493 is the mode 0755.
            - {name: script, configMap: {name: slipway-workspaces, defaultMode: 493}}
---
apiVersion: scheduling.k8s.io/v1
kind: PriorityClass
metadata:
  name: slipway-workspaces
description: Keeps ordinary pods from preempting the one that builds clusters.
value: 1000000
