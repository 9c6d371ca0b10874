# ../runtime, for a hub that is OpenShift. No security context constraint needs to be granted.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - ../runtime
  - default-runtime.yaml
