# For kube-state-metrics: one series for each condition of each claim, 1 when it is True and otherwise 0.
kind: CustomResourceStateMetrics
spec:
  resources:
    - groupVersionKind: {group: crossplane.redhat-cop.com, version: v1alpha1, kind: Aro}
      resourcePlural: aros
      metricNamePrefix: slipway_claim
      commonLabels: {kind: Aro}
      labelsFromPath:
        # Prometheus takes the label namespace for that of the exporter.
        claim_namespace: [metadata, namespace]
        claim: [metadata, name]
      metrics:
        - name: condition
          help: Whether a condition of a claim is True.
          each:
            type: Gauge
            gauge:
              path: [status, conditions]
              labelsFromPath: {type: [type], reason: [reason]}
              valueFrom: [status]
    - groupVersionKind: {group: crossplane.redhat-cop.com, version: v1alpha1, kind: Rosa}
      resourcePlural: rosas
      metricNamePrefix: slipway_claim
      commonLabels: {kind: Rosa}
      labelsFromPath:
        # Prometheus takes the label namespace for that of the exporter.
        claim_namespace: [metadata, namespace]
        claim: [metadata, name]
      metrics:
        - name: condition
          help: Whether a condition of a claim is True.
          each:
            type: Gauge
            gauge:
              path: [status, conditions]
              labelsFromPath: {type: [type], reason: [reason]}
              valueFrom: [status]
