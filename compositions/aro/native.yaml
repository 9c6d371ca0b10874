# What the native builder changes in the built-in ARO blueprint. These resources take the place of the entry `workspace`.
# Entry names are stored in every cluster's resources: renaming one would ask for its removal.
patches:
  resource-group:
    when: not layout.adopt
    after: [version-check]
  network-role:
    template:
      spec:
        forProvider:
          roleDefinitionName: '{{if layout.managedIdentities "Azure Red Hat OpenShift First Party Network" "Network Contributor"}}'
  registration:
    template:
      spec:
        forProvider:
          clusterName: "{{default layout.adopt.hubName identity.name}}"
          adopt: "{{if layout.adopt.hubName true}}"
          adoptFrom: "{{layout.adopt.hubOwner}}"
          # In another cluster set, or with other add-ons, a running cluster would lose policies and workloads.
          clusterSet: "{{if (not layout.adopt.hubName) settings.fleet.clusterSet}}"
          addons: "{{if (not layout.adopt.hubName) settings.fleet.addons}}"
          klusterletConfig: "{{if (not layout.adopt.hubName) settings.fleet.klusterletConfig}}"
  cluster-login:
    template:
      spec:
        forProvider:
          cluster:
            workspaceRef: null
            clusterRef: {kind: AroCluster, name: "{{resources.cluster.metadata.name}}"}
  cluster-upgrade:
    template:
      spec:
        forProvider:
          cluster:
            clusterRef: {kind: AroCluster, name: "{{resources.cluster.metadata.name}}"}
  seed:
    template:
      spec:
        forProvider:
          clusterName: "{{default layout.adopt.hubName identity.name}}"
resources:
  # It needs no network, so a version that the cloud does not offer stops the claim before anything is made.
  - name: version-check
    stage: Network
    when: layout.checksVersion
    removable: true
    template:
      apiVersion: slipway.crossplane.io/v1alpha1
      kind: VersionCheck
      spec:
        providerConfigRef: {name: "{{settings.azure.nativeProviderConfig}}"}
        forProvider:
          clusterKind: AroCluster
          version: "{{layout.version}}"
          location: "{{layout.location}}"
          operators: "{{layout.managedIdentities.operatorNames}}"
  # An identity that is made again is another principal, which the cluster does not know.
  - name: cluster-identity
    stage: Network
    when: layout.managedIdentities
    after: [resource-group]
    irreplaceable: true
    template:
      apiVersion: managedidentity.azure.upbound.io/v1beta1
      kind: UserAssignedIdentity
      spec:
        providerConfigRef: {name: "{{settings.azure.providerConfig}}"}
        forProvider:
          name: "{{identity.name}}"
          location: "{{layout.location}}"
          resourceGroupName: "{{identity.name}}"
          tags: "{{layout.tags}}"
  - name: operator-identity
    stage: Network
    forEach: layout.managedIdentities.operators
    after: [resource-group]
    irreplaceable: true
    template:
      apiVersion: managedidentity.azure.upbound.io/v1beta1
      kind: UserAssignedIdentity
      spec:
        providerConfigRef: {name: "{{settings.azure.providerConfig}}"}
        forProvider:
          name: "{{identity.name}}-{{item.key}}"
          location: "{{layout.location}}"
          resourceGroupName: "{{identity.name}}"
          tags: "{{layout.tags}}"
  # As the cluster's identity, ARO adds and removes the federated credentials of the operators' identities.
  - name: federation-role
    stage: Network
    forEach: layout.managedIdentities.operators
    template:
      apiVersion: authorization.azure.upbound.io/v1beta1
      kind: RoleAssignment
      spec:
        providerConfigRef: {name: "{{settings.azure.providerConfig}}"}
        forProvider:
          scope: "{{resources.operator-identity.[item.key].status.atProvider.id}}"
          principalId: "{{resources.cluster-identity.status.atProvider.principalId}}"
          # With it, Azure takes an identity that is too new to have reached the directory.
          principalType: ServicePrincipal
          roleDefinitionName: Azure Red Hat OpenShift Federated Credential
  - name: operator-control-plane-role
    stage: Network
    forEach: layout.managedIdentities.onSubnets
    template:
      apiVersion: authorization.azure.upbound.io/v1beta1
      kind: RoleAssignment
      spec:
        providerConfigRef: {name: "{{settings.azure.providerConfig}}"}
        forProvider:
          scope: "{{default layout.existingNetwork.controlPlaneSubnetId resources.control-plane-subnet.status.atProvider.id}}"
          principalId: "{{resources.operator-identity.[item.key].status.atProvider.principalId}}"
          principalType: ServicePrincipal
          roleDefinitionName: "{{item.role}}"
  - name: operator-worker-role
    stage: Network
    forEach: layout.managedIdentities.onSubnets
    template:
      apiVersion: authorization.azure.upbound.io/v1beta1
      kind: RoleAssignment
      spec:
        providerConfigRef: {name: "{{settings.azure.providerConfig}}"}
        forProvider:
          scope: "{{default layout.existingNetwork.workerSubnetId resources.worker-subnet.status.atProvider.id}}"
          principalId: "{{resources.operator-identity.[item.key].status.atProvider.principalId}}"
          principalType: ServicePrincipal
          roleDefinitionName: "{{item.role}}"
  - name: operator-network-role
    stage: Network
    forEach: layout.managedIdentities.onNetwork
    template:
      apiVersion: authorization.azure.upbound.io/v1beta1
      kind: RoleAssignment
      spec:
        providerConfigRef: {name: "{{settings.azure.providerConfig}}"}
        forProvider:
          scope: "{{default layout.existingNetwork.id resources.network.status.atProvider.id}}"
          principalId: "{{resources.operator-identity.[item.key].status.atProvider.principalId}}"
          principalType: ServicePrincipal
          roleDefinitionName: "{{item.role}}"
  - name: operator-egress-role
    stage: Network
    forEach: layout.managedIdentities.onRouteTable
    template:
      apiVersion: authorization.azure.upbound.io/v1beta1
      kind: RoleAssignment
      spec:
        providerConfigRef: {name: "{{settings.azure.providerConfig}}"}
        forProvider:
          scope: "{{resources.egress-table.status.atProvider.id}}"
          principalId: "{{resources.operator-identity.[item.key].status.atProvider.principalId}}"
          principalType: ServicePrincipal
          roleDefinitionName: "{{item.role}}"
  - name: operator-encryption-role
    stage: Network
    forEach: layout.managedIdentities.onEncryptionSet
    template:
      apiVersion: authorization.azure.upbound.io/v1beta1
      kind: RoleAssignment
      spec:
        providerConfigRef: {name: "{{settings.azure.providerConfig}}"}
        forProvider:
          scope: "{{layout.diskEncryptionSetId}}"
          principalId: "{{resources.operator-identity.[item.key].status.atProvider.principalId}}"
          principalType: ServicePrincipal
          roleDefinitionName: "{{item.role}}"
  - name: cluster
    stage: Cluster
    after: [Network, inputs]
    needsPrerequisites: true
    holds: true
    irreplaceable: true
    template:
      apiVersion: slipway.crossplane.io/v1alpha1
      kind: AroCluster
      spec:
        providerConfigRef: {name: "{{settings.azure.nativeProviderConfig}}"}
        writeConnectionSecretToRef:
          namespace: "{{settings.namespace}}"
          name: "{{identity.name}}-connection"
        forProvider:
          owner: "{{identity.owner}}"
          clusterName: "{{if (not layout.adopt) identity.name}}"
          resourceGroupName: "{{if (not layout.adopt) identity.name}}"
          adopt:
            id: "{{layout.adopt.id}}"
            destroyWithObject: "{{layout.adopt.destroyWithClaim}}"
          location: "{{layout.location}}"
          # The platform's version and tags, the default ranges and a generated domain say nothing about a cluster that exists.
          version: "{{if layout.adopt layout.adoptedVersion layout.version}}"
          tags: "{{if layout.adopt claim.spec.tags layout.tags}}"
          podCidr: "{{if layout.adopt claim.spec.podCidr layout.podCidr}}"
          serviceCidr: "{{if layout.adopt claim.spec.serviceCidr layout.serviceCidr}}"
          domain: "{{if layout.adopt claim.spec.domain layout.domain}}"
          upgradeableTo: "{{layout.identitiesVersion}}"
          network:
            controlPlaneSubnetId: "{{default layout.existingNetwork.controlPlaneSubnetId resources.control-plane-subnet.status.atProvider.id}}"
            workerSubnetId: "{{default layout.existingNetwork.workerSubnetId resources.worker-subnet.status.atProvider.id}}"
            preconfiguredNSG: "{{layout.existingNetwork.preconfiguredNSG}}"
          apiServerVisibility: "{{layout.apiVisibility}}"
          ingressVisibility: "{{layout.ingressVisibility}}"
          egress: "{{layout.outboundType}}"
          fips: "{{layout.fips}}"
          encryption:
            atHost: "{{layout.encryptionAtHost}}"
            diskEncryptionSetId: "{{layout.diskEncryptionSetId}}"
          controlPlane:
            machineSize: "{{layout.controlPlaneSize}}"
          workers:
            count: "{{if layout.adopt claim.spec.workers.count layout.workerCount}}"
            machineSize: "{{layout.workerSize}}"
            diskSizeGiB: "{{layout.workerDiskGiB}}"
          servicePrincipal:
            clientIDRef:
              namespace: "{{if claim.spec.servicePrincipalSecret settings.namespace}}"
              name: "{{if claim.spec.servicePrincipalSecret resources.inputs.metadata.name}}"
              key: '{{if claim.spec.servicePrincipalSecret "clientId"}}'
            clientSecretRef:
              namespace: "{{if claim.spec.servicePrincipalSecret settings.namespace}}"
              name: "{{if claim.spec.servicePrincipalSecret resources.inputs.metadata.name}}"
              key: '{{if claim.spec.servicePrincipalSecret "clientSecret"}}'
          managedIdentities:
            cluster: "{{resources.cluster-identity.status.atProvider.id}}"
            operators:
              aro-operator: "{{if layout.managedIdentities resources.operator-identity.[aro-operator].status.atProvider.id}}"
              cloud-controller-manager: "{{if layout.managedIdentities resources.operator-identity.[cloud-controller-manager].status.atProvider.id}}"
              cloud-network-config: "{{if layout.managedIdentities resources.operator-identity.[cloud-network-config].status.atProvider.id}}"
              disk-csi-driver: "{{if layout.managedIdentities resources.operator-identity.[disk-csi-driver].status.atProvider.id}}"
              file-csi-driver: "{{if layout.managedIdentities resources.operator-identity.[file-csi-driver].status.atProvider.id}}"
              image-registry: "{{if layout.managedIdentities resources.operator-identity.[image-registry].status.atProvider.id}}"
              ingress: "{{if layout.managedIdentities resources.operator-identity.[ingress].status.atProvider.id}}"
              machine-api: "{{if layout.managedIdentities resources.operator-identity.[machine-api].status.atProvider.id}}"
          pullSecretRef:
            namespace: "{{settings.namespace}}"
            name: "{{resources.inputs.metadata.name}}"
            key: pullSecret
