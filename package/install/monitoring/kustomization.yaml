# Alerts, for a hub with the Prometheus Operator, such as OpenShift with monitoring of user workloads turned on.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: crossplane-system
resources:
  - claim-metrics.yaml
  - monitor.yaml
  - alerts.yaml
configMapGenerator:
  - name: slipway-claim-metrics
    files: [config.yaml=claim-metrics-config.yaml]
