# Red Hat Advanced Cluster Management, for a hub that has neither it nor the multicluster engine yet.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - acm.yaml
