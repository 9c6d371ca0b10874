# Prepares OpenShift GitOps for Slipway. Apply it server-side: it holds only our fields of the operator's instance.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - argocd.yaml
configMapGenerator:
  - name: health-checks
    files: [access.lua, application.lua, claim.lua, cluster.lua, package.lua]
    options:
      annotations: {config.kubernetes.io/local-config: "true"}
replacements:
  - source: {kind: ConfigMap, name: health-checks, fieldPath: "data.[access.lua]"}
    targets:
      - select: {kind: ArgoCD}
        options: {create: true}
        fieldPaths:
          - spec.extraConfig.[resource.customizations.health.crossplane.redhat-cop.com_ClusterAccess]
  - source: {kind: ConfigMap, name: health-checks, fieldPath: "data.[application.lua]"}
    targets:
      - select: {kind: ArgoCD}
        options: {create: true}
        fieldPaths:
          - spec.extraConfig.[resource.customizations.health.argoproj.io_Application]
  - source: {kind: ConfigMap, name: health-checks, fieldPath: "data.[claim.lua]"}
    targets:
      - select: {kind: ArgoCD}
        options: {create: true}
        fieldPaths:
          - spec.extraConfig.[resource.customizations.health.crossplane.redhat-cop.com_Aro]
          - spec.extraConfig.[resource.customizations.health.crossplane.redhat-cop.com_Rosa]
  - source: {kind: ConfigMap, name: health-checks, fieldPath: "data.[cluster.lua]"}
    targets:
      - select: {kind: ArgoCD}
        options: {create: true}
        fieldPaths:
          - spec.extraConfig.[resource.customizations.health.slipway.crossplane.io_AroCluster]
          - spec.extraConfig.[resource.customizations.health.slipway.crossplane.io_RosaCluster]
  - source: {kind: ConfigMap, name: health-checks, fieldPath: "data.[package.lua]"}
    targets:
      - select: {kind: ArgoCD}
        options: {create: true}
        fieldPaths:
          - spec.extraConfig.[resource.customizations.health.pkg.crossplane.io_Configuration]
          - spec.extraConfig.[resource.customizations.health.pkg.crossplane.io_Function]
          - spec.extraConfig.[resource.customizations.health.pkg.crossplane.io_Provider]
