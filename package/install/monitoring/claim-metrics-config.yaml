# For kube-state-metrics: one series for each condition of each claim, 1 when it is True and otherwise 0, and
# the fleet's inventory. A claim that lacks a field has no series for it, and errorLogV keeps that out of the log.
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
        - name: info
          help: A claim's account, range and versions, and the state of its upgrade.
          each:
            type: Info
            info:
              labelsFromPath:
                account: [status, inventory, account]
                range: [status, addressRanges, "0"]
                version: [status, version]
                wanted_version: [status, wantedVersion]
                upgrade: [status, upgrade, state]
                waiting_for: [status, upgrade, waitingFor]
        - name: min_nodes
          help: The fewest nodes of a cluster that is awake.
          errorLogV: 10
          each:
            type: Gauge
            gauge: {path: [status, inventory, minNodes]}
        - name: max_nodes
          help: The most nodes of a cluster that is awake.
          errorLogV: 10
          each:
            type: Gauge
            gauge: {path: [status, inventory, maxNodes]}
        - name: min_vcpus
          help: The virtual CPUs of the fewest nodes.
          errorLogV: 10
          each:
            type: Gauge
            gauge: {path: [status, inventory, minVCPUs]}
        - name: max_vcpus
          help: The virtual CPUs of the most nodes.
          errorLogV: 10
          each:
            type: Gauge
            gauge: {path: [status, inventory, maxVCPUs]}
        - name: asleep
          help: Whether a cluster is asleep.
          errorLogV: 10
          each:
            type: Gauge
            gauge: {path: [status, sleep, asleep]}
        - name: end_timestamp_seconds
          help: When a cluster is destroyed.
          errorLogV: 10
          each:
            type: Gauge
            gauge: {path: [status, endsAt]}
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
        - name: info
          help: A claim's account, range and versions, and the state of its upgrade.
          each:
            type: Info
            info:
              labelsFromPath:
                account: [status, inventory, account]
                range: [status, addressRanges, "0"]
                version: [status, version]
                wanted_version: [status, wantedVersion]
                upgrade: [status, upgrade, state]
                waiting_for: [status, upgrade, waitingFor]
        - name: min_nodes
          help: The fewest nodes of a cluster that is awake.
          errorLogV: 10
          each:
            type: Gauge
            gauge: {path: [status, inventory, minNodes]}
        - name: max_nodes
          help: The most nodes of a cluster that is awake.
          errorLogV: 10
          each:
            type: Gauge
            gauge: {path: [status, inventory, maxNodes]}
        - name: min_vcpus
          help: The virtual CPUs of the fewest nodes.
          errorLogV: 10
          each:
            type: Gauge
            gauge: {path: [status, inventory, minVCPUs]}
        - name: max_vcpus
          help: The virtual CPUs of the most nodes.
          errorLogV: 10
          each:
            type: Gauge
            gauge: {path: [status, inventory, maxVCPUs]}
        - name: asleep
          help: Whether a cluster is asleep.
          errorLogV: 10
          each:
            type: Gauge
            gauge: {path: [status, sleep, asleep]}
        - name: end_timestamp_seconds
          help: When a cluster is destroyed.
          errorLogV: 10
          each:
            type: Gauge
            gauge: {path: [status, endsAt]}
