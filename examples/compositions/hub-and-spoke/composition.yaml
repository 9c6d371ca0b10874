# Peers each ARO cluster with `egress: UserDefinedRouting` to a hub network, and sends its traffic through the hub's
# firewall. Other claims get the built-in blueprint. ../README.md says what the hub must have.
apiVersion: apiextensions.crossplane.io/v1
kind: Composition
metadata:
  name: slipway-aro # the XRD enforces this name
spec:
  compositeTypeRef:
    apiVersion: crossplane.redhat-cop.com/v1alpha1
    kind: xAro
  mode: Pipeline
  pipeline:
    - step: slipway
      functionRef:
        name: function-slipway
      input:
        apiVersion: slipway.fn.crossplane.io/v1alpha1
        kind: Input
        blueprint: aro
        settings:
          # A claim's range becomes a route in the hub. This keeps it off the hub's own, and off the default, which all
          # claims share. Give each team a part of it in its profile.
          limits:
            addressRanges: [10.32.0.0/16]
          custom:
            hub:
              providerConfig: default # of the hub network's subscription
              resourceGroup: connectivity
              network: hub
              networkId: /subscriptions/00000000-0000-0000-0000-00000000000b/resourceGroups/connectivity/providers/Microsoft.Network/virtualNetworks/hub
              firewallAddress: 10.100.0.4
              dnsSuffix: aro.example.com
        patches:
          # A route learnt from the hub's gateway would be more specific than the default one, and pass the firewall by.
          egress-table:
            template: {spec: {forProvider: {bgpRoutePropagationEnabled: false}}}
        resources:
          # The Workspace waits for the whole Network stage, so the install has its way out from the start.
          - name: peering-to-hub
            stage: Network
            when: layout.ownsRouteTable
            after: [network]
            template:
              apiVersion: network.azure.upbound.io/v1beta1
              kind: VirtualNetworkPeering
              metadata:
                annotations: {crossplane.io/external-name: hub}
              spec:
                providerConfigRef: {name: "{{settings.azure.providerConfig}}"}
                forProvider:
                  resourceGroupName: "{{identity.name}}"
                  virtualNetworkName: "{{identity.name}}"
                  remoteVirtualNetworkId: "{{settings.custom.hub.networkId}}"
                  allowVirtualNetworkAccess: true
                  allowForwardedTraffic: true # replies come back through the firewall

          - name: peering-from-hub
            stage: Network
            when: layout.ownsRouteTable
            template:
              apiVersion: network.azure.upbound.io/v1beta1
              kind: VirtualNetworkPeering
              metadata:
                annotations: {crossplane.io/external-name: "{{identity.name}}"}
              spec:
                providerConfigRef: {name: "{{settings.custom.hub.providerConfig}}"}
                forProvider:
                  resourceGroupName: "{{settings.custom.hub.resourceGroup}}"
                  virtualNetworkName: "{{settings.custom.hub.network}}"
                  remoteVirtualNetworkId: "{{resources.network.status.atProvider.id}}"
                  allowVirtualNetworkAccess: true

          - name: firewall-route
            stage: Network
            when: layout.ownsRouteTable
            after: [egress-table, peering-to-hub, peering-from-hub]
            template:
              apiVersion: network.azure.upbound.io/v1beta1
              kind: Route
              metadata:
                annotations: {crossplane.io/external-name: firewall}
              spec:
                providerConfigRef: {name: "{{settings.azure.providerConfig}}"}
                forProvider:
                  resourceGroupName: "{{identity.name}}"
                  routeTableName: "{{identity.name}}"
                  addressPrefix: 0.0.0.0/0
                  nextHopType: VirtualAppliance
                  nextHopInIpAddress: "{{settings.custom.hub.firewallAddress}}"

          # A zone that is linked to the hub answers for its whole name there. So a claim gets one only for a name that
          # is its own: one that ARO has granted it, or <claim>.<namespace>.<dnsSuffix>.
          - name: dns-zone
            stage: Fleet
            when: &has-own-name >-
              and layout.ownsRouteTable (or (not layout.customDomain)
              (eq layout.customDomain (concat claim.name "." claim.namespace "." settings.custom.hub.dnsSuffix)))
            after: [workspace]
            template:
              apiVersion: network.azure.upbound.io/v1beta2
              kind: PrivateDNSZone
              metadata:
                annotations: {crossplane.io/external-name: "{{layout.clusterDomain}}"}
              spec:
                providerConfigRef: {name: "{{settings.azure.providerConfig}}"}
                forProvider:
                  resourceGroupName: "{{identity.name}}"
                  tags: "{{layout.tags}}"

          - name: dns-api
            stage: Fleet
            when: *has-own-name
            after: [dns-zone]
            template:
              apiVersion: network.azure.upbound.io/v1beta1
              kind: PrivateDNSARecord
              metadata:
                annotations: {crossplane.io/external-name: api}
              spec:
                providerConfigRef: {name: "{{settings.azure.providerConfig}}"}
                forProvider:
                  resourceGroupName: "{{identity.name}}"
                  zoneName: "{{layout.clusterDomain}}"
                  ttl: 300
                  records: ["{{resources.workspace.status.atProvider.outputs.apiIP}}"]

          - name: dns-ingress
            stage: Fleet
            when: *has-own-name
            after: [dns-zone]
            template:
              apiVersion: network.azure.upbound.io/v1beta1
              kind: PrivateDNSARecord
              metadata:
                annotations: {crossplane.io/external-name: "*.apps"}
              spec:
                providerConfigRef: {name: "{{settings.azure.providerConfig}}"}
                forProvider:
                  resourceGroupName: "{{identity.name}}"
                  zoneName: "{{layout.clusterDomain}}"
                  ttl: 300
                  records: ["{{resources.workspace.status.atProvider.outputs.ingressIP}}"]

          # Last, so that the hub never caches an empty answer.
          - name: dns-link
            stage: Fleet
            when: *has-own-name
            after: [dns-api, dns-ingress]
            before: [registration]
            template:
              apiVersion: network.azure.upbound.io/v1beta1
              kind: PrivateDNSZoneVirtualNetworkLink
              metadata:
                annotations: {crossplane.io/external-name: hub}
              spec:
                providerConfigRef: {name: "{{settings.azure.providerConfig}}"}
                forProvider:
                  resourceGroupName: "{{identity.name}}"
                  privateDnsZoneName: "{{layout.clusterDomain}}"
                  virtualNetworkId: "{{settings.custom.hub.networkId}}"
                  tags: "{{layout.tags}}"
