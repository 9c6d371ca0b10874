# The built-in ARO blueprint. docs/reference/blueprints.md describes the language.
# Entry names are stored in every cluster's resources: renaming one would ask for its removal.
stages:
  - Network
  - Cluster
  - Vault
  - Fleet
  - name: GitOps
    whenEmpty: Skipped, because the platform's settings name no Git repository.

status:
  # Azure shows the target as soon as an upgrade starts, so the cluster's own word comes first.
  version: "{{if layout.hasClusterUpgrade resources.cluster-upgrade.status.atProvider.version resources.workspace.status.atProvider.outputs.version}}"
  workerVersion: "{{if layout.hasClusterUpgrade resources.cluster-upgrade.status.atProvider.workerVersion}}"
  connection:
    contract: v1
    apiURL: "{{resources.workspace.status.atProvider.outputs.apiURL}}"
    consoleURL: "{{resources.workspace.status.atProvider.outputs.consoleURL}}"
    clusterID: "{{resources.workspace.status.atProvider.outputs.clusterID}}"
    hubName: "{{resources.registration.status.atProvider.clusterName}}"
    vault:
      mount: "{{resources.publication.status.atProvider.mount}}"
      path: "{{resources.publication.status.atProvider.path}}"
      version: "{{resources.publication.status.atProvider.version}}"
  customDomain: "{{layout.dnsRecords}}"
  servicePrincipal: "{{layout.servicePrincipal}}"
  signOn:
    redirectURL: "{{resources.cluster-login.status.atProvider.redirectURL}}"

resources:
  - name: resource-group
    stage: Network
    irreplaceable: true
    template:
      apiVersion: azure.upbound.io/v1beta1
      kind: ResourceGroup
      metadata:
        annotations: {crossplane.io/external-name: "{{identity.name}}"}
      spec:
        providerConfigRef: {name: "{{settings.azure.providerConfig}}"}
        forProvider:
          location: "{{layout.location}}"
          tags: "{{layout.tags}}"

  - name: network
    stage: Network
    when: layout.ownsNetwork
    after: [resource-group]
    irreplaceable: true
    template:
      apiVersion: network.azure.upbound.io/v1beta2
      kind: VirtualNetwork
      metadata:
        annotations: {crossplane.io/external-name: "{{identity.name}}"}
      spec:
        providerConfigRef: {name: "{{settings.azure.providerConfig}}"}
        forProvider:
          location: "{{layout.location}}"
          resourceGroupName: "{{identity.name}}"
          addressSpace: ["{{layout.networkCidr}}"]
          tags: "{{layout.tags}}"

  - name: control-plane-subnet
    stage: Network
    when: layout.ownsNetwork
    after: [network]
    irreplaceable: true
    template:
      apiVersion: network.azure.upbound.io/v1beta2
      kind: Subnet
      metadata:
        annotations: {crossplane.io/external-name: control-plane}
      spec:
        providerConfigRef: {name: "{{settings.azure.providerConfig}}"}
        forProvider:
          resourceGroupName: "{{identity.name}}"
          virtualNetworkName: "{{identity.name}}"
          addressPrefixes: ["{{layout.controlPlaneCidr}}"]
          # ARO switches both off. Left to its default, the provider would switch the first back on.
          privateLinkServiceNetworkPoliciesEnabled: false
          privateEndpointNetworkPolicies: Disabled

  - name: worker-subnet
    stage: Network
    when: layout.ownsNetwork
    after: [network]
    irreplaceable: true
    template:
      apiVersion: network.azure.upbound.io/v1beta2
      kind: Subnet
      metadata:
        annotations: {crossplane.io/external-name: worker}
      spec:
        providerConfigRef: {name: "{{settings.azure.providerConfig}}"}
        forProvider:
          resourceGroupName: "{{identity.name}}"
          virtualNetworkName: "{{identity.name}}"
          addressPrefixes: ["{{layout.workerCidr}}"]

  - name: network-role
    stage: Network
    when: layout.ownsNetwork
    forEach: layout.principals
    # The layout drops only a principal that the cluster cannot have used, such as a mistyped one.
    removable: true
    template:
      apiVersion: authorization.azure.upbound.io/v1beta1
      kind: RoleAssignment
      spec:
        providerConfigRef: {name: "{{settings.azure.providerConfig}}"}
        forProvider:
          scope: "{{resources.network.status.atProvider.id}}"
          principalId: "{{item.objectId}}"
          # Without it, Azure checks that the principal exists.
          principalType: "{{item.principalType}}"
          # By name: given only the id, the provider fills in the name too, and then refuses to have both.
          roleDefinitionName: Network Contributor

  # For user-defined routing. It starts empty: the platform's Composition adds the routes.
  - name: egress-table
    stage: Network
    when: layout.ownsRouteTable
    after: [resource-group]
    irreplaceable: true
    template:
      apiVersion: network.azure.upbound.io/v1beta1
      kind: RouteTable
      metadata:
        annotations: {crossplane.io/external-name: "{{identity.name}}"}
      spec:
        # No LateInitialize: it would copy the routes into this object, which would then undo each change of them.
        managementPolicies: [Observe, Create, Update, Delete]
        providerConfigRef: {name: "{{settings.azure.providerConfig}}"}
        forProvider:
          location: "{{layout.location}}"
          resourceGroupName: "{{identity.name}}"
          tags: "{{layout.tags}}"

  - name: egress-control-plane
    stage: Network
    when: layout.ownsRouteTable
    template:
      apiVersion: network.azure.upbound.io/v1beta1
      kind: SubnetRouteTableAssociation
      spec:
        providerConfigRef: {name: "{{settings.azure.providerConfig}}"}
        forProvider:
          subnetId: "{{resources.control-plane-subnet.status.atProvider.id}}"
          routeTableId: "{{resources.egress-table.status.atProvider.id}}"

  - name: egress-workers
    stage: Network
    when: layout.ownsRouteTable
    template:
      apiVersion: network.azure.upbound.io/v1beta1
      kind: SubnetRouteTableAssociation
      spec:
        providerConfigRef: {name: "{{settings.azure.providerConfig}}"}
        forProvider:
          subnetId: "{{resources.worker-subnet.status.atProvider.id}}"
          routeTableId: "{{resources.egress-table.status.atProvider.id}}"

  - name: egress-role
    stage: Network
    forEach: layout.routeTablePrincipals
    removable: true
    template:
      apiVersion: authorization.azure.upbound.io/v1beta1
      kind: RoleAssignment
      spec:
        providerConfigRef: {name: "{{settings.azure.providerConfig}}"}
        forProvider:
          scope: "{{resources.egress-table.status.atProvider.id}}"
          principalId: "{{item.objectId}}"
          principalType: "{{item.principalType}}"
          roleDefinitionName: Network Contributor

  # The Workspace reads this copy, so that it can still be destroyed when the tenant's Secret is gone.
  - name: inputs
    stage: Cluster
    template:
      apiVersion: v1
      kind: Secret
      metadata:
        namespace: "{{settings.namespace}}"
      type: Opaque
      data:
        clientId: "{{base64 inputs.clientId}}"
        clientSecret: "{{base64 inputs.clientSecret}}"
        pullSecret: "{{base64 inputs.pullSecret}}"

  - name: workspace
    stage: Cluster
    after: [Network]
    needsPrerequisites: true
    holds: true
    irreplaceable: true
    template:
      apiVersion: "{{layout.workspaceApiVersion}}"
      kind: Workspace
      metadata:
        annotations:
          # The key of the Terraform state.
          crossplane.io/external-name: "{{identity.name}}"
      spec:
        providerConfigRef: {name: "{{settings.azure.workspaceProviderConfig}}"}
        writeConnectionSecretToRef:
          namespace: "{{settings.namespace}}"
          name: "{{identity.name}}-connection"
        forProvider:
          source: Inline
          module: "{{module}}"
          # Azure refuses to list the credentials once a deletion has begun, which would fail every later destroy.
          destroyArgs: [-refresh=false]
          varmap:
            cluster_name: "{{identity.name}}"
            location: "{{layout.location}}"
            resource_group_name: "{{identity.name}}"
            managed_resource_group_name: "{{identity.name}}-managed"
            domain: "{{layout.domain}}"
            openshift_version: "{{layout.version}}"
            control_plane_subnet_id: "{{default layout.existingNetwork.controlPlaneSubnetId resources.control-plane-subnet.status.atProvider.id}}"
            worker_subnet_id: "{{default layout.existingNetwork.workerSubnetId resources.worker-subnet.status.atProvider.id}}"
            control_plane_vm_size: "{{layout.controlPlaneSize}}"
            worker_vm_size: "{{layout.workerSize}}"
            worker_count: "{{layout.workerCount}}"
            worker_disk_size_gb: "{{layout.workerDiskGiB}}"
            pod_cidr: "{{layout.podCidr}}"
            service_cidr: "{{layout.serviceCidr}}"
            api_visibility: "{{layout.apiVisibility}}"
            ingress_visibility: "{{layout.ingressVisibility}}"
            # Each of these five is absent unless the claim asks for it.
            outbound_type: "{{layout.outboundType}}"
            preconfigured_nsg: "{{layout.existingNetwork.preconfiguredNSG}}"
            fips: "{{layout.fips}}"
            encryption_at_host: "{{layout.encryptionAtHost}}"
            disk_encryption_set_id: "{{layout.diskEncryptionSetId}}"
            tags: "{{layout.tags}}"
          env:
            - name: TF_VAR_client_id
              secretKeyRef:
                namespace: "{{settings.namespace}}"
                name: "{{resources.inputs.metadata.name}}"
                key: clientId
            - name: TF_VAR_client_secret
              secretKeyRef:
                namespace: "{{settings.namespace}}"
                name: "{{resources.inputs.metadata.name}}"
                key: clientSecret
            - name: TF_VAR_pull_secret
              secretKeyRef:
                namespace: "{{settings.namespace}}"
                name: "{{resources.inputs.metadata.name}}"
                key: pullSecret

  - name: publication
    stage: Vault
    after: [workspace]
    # While the cluster exists, so must its credentials.
    outlives: [workspace]
    template:
      apiVersion: slipway.crossplane.io/v1alpha1
      kind: VaultPublication
      spec:
        providerConfigRef: {name: "{{settings.providerConfig}}"}
        forProvider:
          owner: "{{identity.owner}}"
          sourceSecretRef:
            namespace: "{{settings.namespace}}"
            name: "{{identity.name}}-connection"
          keys: [apiURL, consoleURL, username, password, kubeconfig]
          mount: "{{settings.vault.mount}}"
          path: "{{layout.vaultPath}}"
          rotation:
            cloud: '{{if layout.rotation "Aro"}}'
            after: "{{layout.rotation.after}}"
            request: "{{layout.rotation.request}}"

  - name: registration
    stage: Fleet
    after: [publication]
    holds: true
    template:
      apiVersion: slipway.crossplane.io/v1alpha1
      kind: FleetRegistration
      spec:
        providerConfigRef: {name: "{{settings.providerConfig}}"}
        forProvider:
          owner: "{{identity.owner}}"
          clusterName: "{{identity.name}}"
          credentials:
            mount: "{{settings.vault.mount}}"
            path: "{{layout.vaultPath}}"
          clusterSet: "{{settings.fleet.clusterSet}}"
          labels: '{{merge claim.spec.fleetLabels settings.fleet.labels {"cloud": "Azure", "vendor": "OpenShift"} }}'
          addons: "{{settings.fleet.addons}}"
          klusterletConfig: "{{settings.fleet.klusterletConfig}}"

  # It holds nothing, because with a cluster that does not answer it would block the teardown.
  - name: cluster-login
    stage: Fleet
    when: layout.signOn
    after: [publication]
    removable: true
    template:
      apiVersion: slipway.crossplane.io/v1alpha1
      kind: ClusterLogin
      spec:
        providerConfigRef: {name: "{{settings.providerConfig}}"}
        forProvider:
          owner: "{{identity.owner}}"
          cluster:
            owner: "{{identity.owner}}"
            credentials:
              mount: "{{settings.vault.mount}}"
              path: "{{layout.vaultPath}}"
            workspaceRef:
              apiVersion: "{{layout.workspaceApiVersion}}"
              name: "{{resources.workspace.metadata.name}}"
          identityProvider:
            name: "{{layout.signOn.name}}"
            openID:
              issuer: "{{layout.signOn.issuer}}"
              clientID: "{{layout.signOn.clientId}}"
              clientSecretRef: "{{layout.signOn.clientSecretRef}}"
              extraScopes: "{{layout.signOn.extraScopes}}"
              claims: "{{layout.signOn.claims}}"
              ca: "{{layout.signOn.caBundle}}"
          groups: "{{layout.signOn.groups}}"

  # This and the next change a cluster that works, so the claim stays ready while they do. Deleting them changes nothing.
  - name: cluster-upgrade
    stage: Fleet
    when: layout.hasClusterUpgrade
    after: [publication]
    readyWhen: Exists
    removable: true
    template:
      apiVersion: slipway.crossplane.io/v1alpha1
      kind: ClusterUpgrade
      spec:
        providerConfigRef: {name: "{{settings.providerConfig}}"}
        forProvider:
          cluster:
            owner: "{{identity.owner}}"
            credentials:
              mount: "{{settings.vault.mount}}"
              path: "{{layout.vaultPath}}"
          version: "{{layout.upgradeTo}}"
          acknowledgeUpgradeTo: "{{layout.acknowledgedUpgrade}}"

  - name: machine-pools
    stage: Fleet
    when: layout.managesWorkers
    after: [publication]
    readyWhen: Exists
    removable: true
    template:
      apiVersion: slipway.crossplane.io/v1alpha1
      kind: AroMachinePools
      spec:
        providerConfigRef: {name: "{{settings.providerConfig}}"}
        forProvider:
          owner: "{{identity.owner}}"
          cluster:
            owner: "{{identity.owner}}"
            credentials:
              mount: "{{settings.vault.mount}}"
              path: "{{layout.vaultPath}}"
          workerCount: "{{layout.scaledWorkerCount}}"
          maxWorkers: "{{layout.maxWorkers}}"
          machinePools: "{{layout.machinePools}}"
          tags: "{{layout.tags}}"

  - name: seed
    stage: GitOps
    when: settings.gitops.repository.url
    after: [registration]
    holds: true
    template:
      apiVersion: slipway.crossplane.io/v1alpha1
      kind: GitOpsSeed
      spec:
        providerConfigRef: {name: "{{settings.providerConfig}}"}
        forProvider:
          owner: "{{identity.owner}}"
          clusterName: "{{identity.name}}"
          credentials:
            mount: "{{settings.vault.mount}}"
            path: "{{layout.vaultPath}}"
          repository:
            url: "{{settings.gitops.repository.url}}"
            revision: "{{settings.gitops.repository.revision}}"
            path: "{{layout.gitopsPath}}"
            credentialsSecretRef: "{{settings.gitops.repository.credentialsSecretRef}}"
            caBundle: "{{settings.gitops.repository.caBundle}}"
            knownHosts: "{{settings.gitops.repository.knownHosts}}"
          operator: "{{settings.gitops.operator}}"
