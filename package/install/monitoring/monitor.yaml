apiVersion: monitoring.coreos.com/v1
kind: PodMonitor
metadata:
  name: slipway-claim-metrics
spec:
  selector:
    matchLabels: {app.kubernetes.io/name: slipway-claim-metrics}
  podMetricsEndpoints:
    - port: metrics
---
apiVersion: monitoring.coreos.com/v1
kind: PodMonitor
metadata:
  name: provider-slipway
spec:
  selector:
    matchLabels: {pkg.crossplane.io/provider: provider-slipway}
  podMetricsEndpoints:
    - port: metrics
---
apiVersion: monitoring.coreos.com/v1
kind: PodMonitor
metadata:
  name: function-slipway
spec:
  selector:
    matchLabels: {pkg.crossplane.io/function: function-slipway}
  podMetricsEndpoints:
    - port: metrics
