apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata:
  name: slipway
spec:
  groups:
    - name: slipway
      # Each rule drops the pod's labels, so that a restart does not start its clock again.
      rules:
        - alert: SlipwayClusterStuck
          # A build or a teardown takes about an hour.
          expr: |
            max by (kind, claim_namespace, claim) (slipway_claim_condition{type="Ready"}) == 0
            unless on (kind, claim_namespace, claim) slipway_claim_condition{type="Accepted", reason="Ended"}
          for: 2h
          labels: {severity: warning}
          annotations:
            summary: "{{ $labels.kind }} {{ $labels.claim_namespace }}/{{ $labels.claim }} has not been Ready for two hours."
            description: The claim's conditions name the stage, the cause and who must act.
        - alert: SlipwayClaimRefused
          # A refused claim can stay Ready.
          expr: max by (kind, claim_namespace, claim) (slipway_claim_condition{type="Accepted"}) == 0
          for: 30m
          labels: {severity: warning}
          annotations:
            summary: "{{ $labels.kind }} {{ $labels.claim_namespace }}/{{ $labels.claim }} is not accepted, so nothing of it is updated."
            description: The claim's Accepted condition names the field and the remedy.
        - alert: SlipwayClusterDegraded
          # Such a claim stays Ready.
          expr: max by (kind, claim_namespace, claim) (slipway_claim_condition{reason=~"NotSynced|ClusterFailed"})
          for: 1h
          labels: {severity: warning}
          annotations:
            summary: "{{ $labels.kind }} {{ $labels.claim_namespace }}/{{ $labels.claim }} has failed, or a change does not reach it."
            description: The claim's conditions name the stage, the cause and who must act.
        - alert: SlipwayClusterSupportLimited
          # Such a cluster stays Ready. Only the native builder learns of this.
          expr: max by (name) (slipway_cluster_limited_support)
          for: 1h
          labels: {severity: warning}
          annotations:
            summary: "Red Hat has limited its support for the RosaCluster {{ $labels.name }}."
            description: Its condition Supported says why, and so does `slipway status` for its claim.
        - alert: SlipwayUpgradeStalled
          # The setting rollout.stallAfter says when an upgrade has stalled.
          expr: max by (kind, claim_namespace, claim, version, wanted_version, upgrade) (slipway_claim_info{upgrade=~"Failed|Stalled"})
          for: 15m
          labels: {severity: warning}
          annotations:
            summary: "The upgrade of {{ $labels.kind }} {{ $labels.claim_namespace }}/{{ $labels.claim }} from {{ $labels.version }} to {{ $labels.wanted_version }} is {{ $labels.upgrade }}."
            description: The claim's Upgraded condition says why. The clusters behind it in the rollout wait.
        - alert: SlipwayUpgradeOverdue
          # A maintenance window comes every week.
          expr: max by (kind, claim_namespace, claim, version) (slipway_claim_info{upgrade="Waiting"})
          for: 10d
          labels: {severity: warning}
          annotations:
            summary: "The upgrade of {{ $labels.kind }} {{ $labels.claim_namespace }}/{{ $labels.claim }} from {{ $labels.version }} has waited for ten days."
            description: The claim's Upgraded condition says what it waits for.
        - alert: SlipwayClusterEndsSoon
          expr: 0 < max by (kind, claim_namespace, claim) (slipway_claim_end_timestamp_seconds) - time() < 86400
          labels: {severity: info}
          annotations:
            summary: "{{ $labels.kind }} {{ $labels.claim_namespace }}/{{ $labels.claim }} is destroyed within a day."
            description: To keep it, set a later spec.endsAt.
        - alert: SlipwayClusterNotEnded
          # A teardown takes about an hour.
          expr: |
            time() - max by (kind, claim_namespace, claim) (slipway_claim_end_timestamp_seconds) > 3 * 3600
            unless on (kind, claim_namespace, claim) slipway_claim_condition{type="Accepted", reason="Ended"}
          labels: {severity: warning}
          annotations:
            summary: "{{ $labels.kind }} {{ $labels.claim_namespace }}/{{ $labels.claim }} is three hours past its end date, and has not ended."
            description: The claim's Accepted condition says what its teardown waits for.
        - alert: SlipwayPasswordRotationFailing
          expr: max by (name) (slipway_password_rotation_failing) == 1
          for: 1h
          labels: {severity: warning}
          annotations:
            summary: "The admin password of VaultPublication {{ $labels.name }} cannot be rotated."
            description: Vault keeps a login that works. The claim's status.passwordRotation has the cause and the remedy.
        - alert: SlipwayClusterUnpublished
          expr: |
            max by (kind, claim_namespace, claim) (slipway_claim_condition{type="VaultReady"}) == 0
            and max by (kind, claim_namespace, claim) (slipway_claim_condition{type="ClusterReady"}) == 1
          for: 10m
          labels: {severity: critical}
          annotations:
            summary: "{{ $labels.kind }} {{ $labels.claim_namespace }}/{{ $labels.claim }} is built, and its credentials are not in Vault."
            description: The claim's VaultReady condition says why.
        - alert: SlipwayClusterUnjoined
          expr: |
            max by (kind, claim_namespace, claim) (slipway_claim_condition{type="FleetReady"}) == 0
            and max by (kind, claim_namespace, claim) (slipway_claim_condition{type="VaultReady"}) == 1
          for: 30m
          labels: {severity: warning}
          annotations:
            summary: "{{ $labels.kind }} {{ $labels.claim_namespace }}/{{ $labels.claim }} is in Vault and not in the fleet."
            description: The claim's FleetReady condition says why.
        - alert: SlipwayCredentialsExpiring
          expr: min by (name) (slipway_certificate_expiry_timestamp_seconds) - time() < 30 * 86400
          for: 10m
          labels: {severity: warning}
          annotations:
            summary: "The kubeconfig of VaultPublication {{ $labels.name }} expires within 30 days, or has expired."
            description: Once it has, the cluster's entry in Vault holds a kubeconfig that no longer works.
        - alert: SlipwayProviderCredentialUnrenewed
          # Two days into the 25 between its renewal and its end, or as far into what a cluster's cap leaves of those.
          expr: |
            max by (entry) (
              (time() - slipway_credential_renewal_timestamp_seconds)
              / (slipway_credential_expiry_timestamp_seconds - slipway_credential_renewal_timestamp_seconds)
            ) > 2 / 25
          for: 10m
          labels: {severity: warning}
          annotations:
            summary: "The provider's own credential for {{ $labels.entry }} is not being renewed."
            description: The condition CredentialKept says why. Once it has lapsed, only the admin login can make a new one.
        - alert: SlipwayRevocationFailing
          expr: sum(slipway_grant_operations{type="Unbind", state="Failed"}) > 0
          for: 10m
          labels: {severity: warning}
          annotations:
            summary: Access that was deleted or has ended is not revoked yet.
            description: Each AccessGrant's status.atProvider.lastOperation says why.
        - alert: SlipwayAddressPoolLow
          # A tenth is left or, of a small pool that is in use, two ranges.
          expr: |
            (min by (pool, prefix_length) (slipway_address_pool_free_ranges) > 0)
            < max by (pool, prefix_length) (slipway_address_pool_ranges)
            <= clamp_min(max by (pool, prefix_length) (slipway_address_pool_ranges) / 10, 2)
          for: 10m
          labels: {severity: warning}
          annotations:
            summary: "The address pool {{ $labels.pool }} has only {{ $value }} free /{{ $labels.prefix_length }} left."
            description: Add a range to the setting addressPool. `slipway doctor` lists the ranges that are held without a claim.
        - alert: SlipwayAddressPoolExhausted
          expr: min by (pool, prefix_length) (slipway_address_pool_free_ranges) == 0
          for: 5m
          labels: {severity: critical}
          annotations:
            summary: "The address pool {{ $labels.pool }} has no free /{{ $labels.prefix_length }}, so a new claim that names no range is refused."
            description: Add a range to the setting addressPool. `slipway doctor` lists the ranges that are held without a claim.
        - alert: SlipwayOtherHub
          expr: max(slipway_record_problems{reason="OtherHub"}) > 0
          labels: {severity: critical}
          annotations:
            summary: Vault says that another hub manages this installation's clusters, so this hub changes none of them.
            description: If this hub is to manage them, `slipway doctor` prints the command that takes them over. Otherwise, shut it down.
        - alert: SlipwayRecordsNotCopied
          # Such a cluster can stay Ready, but a new hub would not find all of it.
          expr: max by (reason) (slipway_record_problems{reason!="OtherHub"}) > 0
          for: 30m
          labels: {severity: warning}
          annotations:
            summary: "The records of some clusters are refused, or their copies in Vault are out of date: {{ $labels.reason }}."
            description: Run `slipway status -A` to find the clusters and the remedy, and `slipway doctor` to check Vault.
        - alert: SlipwayProviderFailing
          # An object that was usable stays Ready when its passes fail, as they do while Vault is sealed.
          expr: sum by (kind) (slipway_managed_resources{synced="False"}) > 0
          for: 30m
          labels: {severity: warning}
          annotations:
            summary: "provider-slipway cannot bring every {{ $labels.kind }} up to date."
            description: Each object's Synced condition says why.
        - alert: SlipwayProviderDown
          expr: absent(slipway_leader == 1)
          for: 10m
          labels: {severity: critical}
          annotations:
            summary: No replica of provider-slipway is working, so new credentials do not reach Vault, and no native cluster is built or changed.
            description: Look at the Provider provider-slipway and at its pod.
        - alert: SlipwayClaimMetricsDown
          expr: absent(up{container="kube-state-metrics", pod=~"slipway-claim-metrics-.*"} == 1)
          for: 10m
          labels: {severity: warning}
          annotations:
            summary: The alerts about claims have no data.
            description: Look at the Deployment slipway-claim-metrics.
