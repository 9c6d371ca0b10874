# Gives every provider the HTTPS_PROXY and NO_PROXY of the ConfigMap slipway-proxy, which you create in
# crossplane-system. NO_PROXY must cover the hub's own API server. The cloud providers get it only with the
# `openshift` overlay, which has their runtime settings and works on other hubs too.
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component
patches:
  - target: {kind: DeploymentRuntimeConfig, name: "provider-.*|default"}
    patch: |
      - op: add
        path: /spec/deploymentTemplate/spec/template/spec/containers/0/envFrom
        value: [{configMapRef: {name: slipway-proxy}}]
