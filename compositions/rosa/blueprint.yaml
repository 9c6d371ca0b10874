# The built-in ROSA blueprint. docs/reference/blueprints.md describes the language.
# Entry names are stored in every cluster's resources: renaming one would ask for its removal.
stages:
  - Network
  - Cluster
  - Vault
  - Fleet
  - name: GitOps
    whenEmpty: Skipped, because the platform's settings name no Git repository.

status:
  version: "{{resources.workspace.status.atProvider.outputs.version}}"
  workerVersion: "{{layout.workerVersion}}"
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
  signOn:
    redirectURL: "{{resources.cluster-login.status.atProvider.redirectURL}}"

resources:
  # What AWS gives an id is irreplaceable: the id is kept only on the object, so a new object would make a second one.
  - name: vpc
    stage: Network
    when: not layout.existingNetwork
    irreplaceable: true
    template:
      apiVersion: ec2.aws.upbound.io/v1beta1
      kind: VPC
      spec:
        providerConfigRef: {name: "{{settings.aws.providerConfig}}"}
        forProvider:
          region: "{{layout.region}}"
          cidrBlock: "{{layout.machineCidr}}"
          enableDnsSupport: true
          enableDnsHostnames: true
          tags: "{{layout.tags}}"

  - name: internet-gateway
    stage: Network
    when: layout.hasGateways
    irreplaceable: true
    template:
      apiVersion: ec2.aws.upbound.io/v1beta1
      kind: InternetGateway
      spec:
        providerConfigRef: {name: "{{settings.aws.providerConfig}}"}
        forProvider:
          region: "{{layout.region}}"
          vpcId: "{{resources.vpc.status.atProvider.id}}"
          tags: "{{layout.tags}}"

  - name: public-subnet
    stage: Network
    when: layout.hasGateways
    forEach: layout.zones
    irreplaceable: true
    template:
      apiVersion: ec2.aws.upbound.io/v1beta1
      kind: Subnet
      spec:
        # No Update: it would remove the tag that ROSA puts on its subnets.
        managementPolicies: [Observe, Create, Delete, LateInitialize]
        providerConfigRef: {name: "{{settings.aws.providerConfig}}"}
        forProvider:
          region: "{{layout.region}}"
          vpcId: "{{resources.vpc.status.atProvider.id}}"
          availabilityZoneId: "{{item.key}}"
          cidrBlock: "{{item.publicCidr}}"
          tags: '{{merge layout.tags {"kubernetes.io/role/elb": "1"} }}'

  - name: private-subnet
    stage: Network
    forEach: layout.zones
    irreplaceable: true
    template:
      apiVersion: ec2.aws.upbound.io/v1beta1
      kind: Subnet
      spec:
        # No Update: it would remove the tag that ROSA puts on its subnets.
        managementPolicies: [Observe, Create, Delete, LateInitialize]
        providerConfigRef: {name: "{{settings.aws.providerConfig}}"}
        forProvider:
          region: "{{layout.region}}"
          vpcId: "{{resources.vpc.status.atProvider.id}}"
          availabilityZoneId: "{{item.key}}"
          cidrBlock: "{{item.privateCidr}}"
          tags: '{{merge layout.tags {"kubernetes.io/role/internal-elb": "1"} }}'

  - name: public-route-table
    stage: Network
    when: layout.hasGateways
    irreplaceable: true
    template:
      apiVersion: ec2.aws.upbound.io/v1beta1
      kind: RouteTable
      spec:
        providerConfigRef: {name: "{{settings.aws.providerConfig}}"}
        forProvider:
          region: "{{layout.region}}"
          vpcId: "{{resources.vpc.status.atProvider.id}}"
          tags: "{{layout.tags}}"

  - name: public-route
    stage: Network
    when: layout.hasGateways
    template:
      apiVersion: ec2.aws.upbound.io/v1beta2
      kind: Route
      spec:
        providerConfigRef: {name: "{{settings.aws.providerConfig}}"}
        forProvider:
          region: "{{layout.region}}"
          routeTableId: "{{resources.public-route-table.status.atProvider.id}}"
          destinationCidrBlock: 0.0.0.0/0
          gatewayId: "{{resources.internet-gateway.status.atProvider.id}}"

  - name: public-association
    stage: Network
    when: layout.hasGateways
    forEach: layout.zones
    template:
      apiVersion: ec2.aws.upbound.io/v1beta1
      kind: RouteTableAssociation
      spec:
        providerConfigRef: {name: "{{settings.aws.providerConfig}}"}
        forProvider:
          region: "{{layout.region}}"
          routeTableId: "{{resources.public-route-table.status.atProvider.id}}"
          subnetId: "{{resources.public-subnet.[item.key].status.atProvider.id}}"

  - name: nat-address
    stage: Network
    when: eq item.natZone item.key
    forEach: layout.zones
    after: [internet-gateway]
    irreplaceable: true
    template:
      apiVersion: ec2.aws.upbound.io/v1beta1
      kind: EIP
      spec:
        providerConfigRef: {name: "{{settings.aws.providerConfig}}"}
        forProvider:
          region: "{{layout.region}}"
          domain: vpc
          tags: "{{layout.tags}}"

  - name: nat-gateway
    stage: Network
    when: eq item.natZone item.key
    forEach: layout.zones
    irreplaceable: true
    template:
      apiVersion: ec2.aws.upbound.io/v1beta1
      kind: NATGateway
      spec:
        providerConfigRef: {name: "{{settings.aws.providerConfig}}"}
        forProvider:
          region: "{{layout.region}}"
          subnetId: "{{resources.public-subnet.[item.key].status.atProvider.id}}"
          allocationId: "{{resources.nat-address.[item.key].status.atProvider.id}}"
          tags: "{{layout.tags}}"

  - name: private-route-table
    stage: Network
    forEach: layout.zones
    irreplaceable: true
    template:
      apiVersion: ec2.aws.upbound.io/v1beta1
      kind: RouteTable
      spec:
        providerConfigRef: {name: "{{settings.aws.providerConfig}}"}
        forProvider:
          region: "{{layout.region}}"
          vpcId: "{{resources.vpc.status.atProvider.id}}"
          tags: "{{layout.tags}}"

  - name: private-route
    stage: Network
    when: layout.hasGateways
    forEach: layout.zones
    template:
      apiVersion: ec2.aws.upbound.io/v1beta2
      kind: Route
      spec:
        providerConfigRef: {name: "{{settings.aws.providerConfig}}"}
        forProvider:
          region: "{{layout.region}}"
          routeTableId: "{{resources.private-route-table.[item.key].status.atProvider.id}}"
          destinationCidrBlock: 0.0.0.0/0
          natGatewayId: "{{resources.nat-gateway.[item.natZone].status.atProvider.id}}"

  - name: private-association
    stage: Network
    forEach: layout.zones
    template:
      apiVersion: ec2.aws.upbound.io/v1beta1
      kind: RouteTableAssociation
      spec:
        providerConfigRef: {name: "{{settings.aws.providerConfig}}"}
        forProvider:
          region: "{{layout.region}}"
          routeTableId: "{{resources.private-route-table.[item.key].status.atProvider.id}}"
          subnetId: "{{resources.private-subnet.[item.key].status.atProvider.id}}"

  - name: s3-endpoint
    stage: Network
    when: not layout.existingNetwork
    irreplaceable: true
    template:
      apiVersion: ec2.aws.upbound.io/v1beta2
      kind: VPCEndpoint
      spec:
        providerConfigRef: {name: "{{settings.aws.providerConfig}}"}
        forProvider:
          region: "{{layout.region}}"
          vpcId: "{{resources.vpc.status.atProvider.id}}"
          serviceName: "com.amazonaws.{{layout.region}}.s3"
          vpcEndpointType: Gateway
          tags: "{{layout.tags}}"

  - name: s3-association
    stage: Network
    forEach: layout.zones
    template:
      apiVersion: ec2.aws.upbound.io/v1beta1
      kind: VPCEndpointRouteTableAssociation
      spec:
        providerConfigRef: {name: "{{settings.aws.providerConfig}}"}
        forProvider:
          region: "{{layout.region}}"
          vpcEndpointId: "{{resources.s3-endpoint.status.atProvider.id}}"
          routeTableId: "{{resources.private-route-table.[item.key].status.atProvider.id}}"

  # Without egress, nodes reach STS and Red Hat's mirror in ECR through endpoints in the VPC.
  - name: endpoint-group
    stage: Network
    when: layout.endpoints
    irreplaceable: true
    template:
      apiVersion: ec2.aws.upbound.io/v1beta1
      kind: SecurityGroup
      spec:
        providerConfigRef: {name: "{{settings.aws.providerConfig}}"}
        forProvider:
          region: "{{layout.region}}"
          vpcId: "{{resources.vpc.status.atProvider.id}}"
          name: "{{identity.name}}-endpoints"
          description: Lets the cluster reach its VPC endpoints
          tags: "{{layout.tags}}"

  - name: endpoint-rule
    stage: Network
    when: layout.endpoints
    template:
      apiVersion: ec2.aws.upbound.io/v1beta1
      kind: SecurityGroupIngressRule
      spec:
        providerConfigRef: {name: "{{settings.aws.providerConfig}}"}
        forProvider:
          region: "{{layout.region}}"
          securityGroupId: "{{resources.endpoint-group.status.atProvider.id}}"
          ipProtocol: tcp
          fromPort: 443
          toPort: 443
          cidrIpv4: "{{layout.machineCidr}}"
          tags: "{{layout.tags}}"

  - name: endpoint
    stage: Network
    forEach: layout.endpoints
    irreplaceable: true
    template:
      apiVersion: ec2.aws.upbound.io/v1beta2
      kind: VPCEndpoint
      spec:
        providerConfigRef: {name: "{{settings.aws.providerConfig}}"}
        forProvider:
          region: "{{layout.region}}"
          vpcId: "{{resources.vpc.status.atProvider.id}}"
          serviceName: "com.amazonaws.{{layout.region}}.{{item.service}}"
          vpcEndpointType: Interface
          privateDnsEnabled: true
          tags: "{{layout.tags}}"

  - name: endpoint-guard
    stage: Network
    forEach: layout.endpoints
    template:
      apiVersion: ec2.aws.upbound.io/v1beta1
      kind: VPCEndpointSecurityGroupAssociation
      spec:
        providerConfigRef: {name: "{{settings.aws.providerConfig}}"}
        forProvider:
          region: "{{layout.region}}"
          vpcEndpointId: "{{resources.endpoint.[item.key].status.atProvider.id}}"
          securityGroupId: "{{resources.endpoint-group.status.atProvider.id}}"
          replaceDefaultAssociation: true

  - name: endpoint-association
    stage: Network
    forEach: layout.endpointSubnets
    template:
      apiVersion: ec2.aws.upbound.io/v1beta1
      kind: VPCEndpointSubnetAssociation
      spec:
        providerConfigRef: {name: "{{settings.aws.providerConfig}}"}
        forProvider:
          region: "{{layout.region}}"
          vpcEndpointId: "{{resources.endpoint.[item.endpoint].status.atProvider.id}}"
          subnetId: "{{resources.private-subnet.[item.zone].status.atProvider.id}}"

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
        username: "{{base64 inputs.username}}"
        password: "{{base64 inputs.password}}"
        signOnClientSecret: "{{base64 inputs.signOnClientSecret}}"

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
        providerConfigRef: {name: "{{settings.aws.workspaceProviderConfig}}"}
        writeConnectionSecretToRef:
          namespace: "{{settings.namespace}}"
          name: "{{identity.name}}-connection"
        forProvider:
          source: Inline
          module: "{{module}}"
          # Destroy reads every data source first, and would stop at a default pool that has gone already.
          destroyArgs: "{{layout.destroyArgs}}"
          varmap:
            cluster_name: "{{identity.name}}"
            domain_prefix: "{{layout.domainPrefix}}"
            role_prefix: "{{layout.rolePrefix}}"
            region: "{{layout.region}}"
            machine_cidr: "{{layout.machineCidr}}"
            service_cidr: "{{layout.serviceCidr}}"
            pod_cidr: "{{layout.podCidr}}"
            host_prefix: "{{layout.hostPrefix}}"
            private_subnet_ids: "{{default layout.existingNetwork.privateSubnetIds resources.private-subnet.[*].status.atProvider.id}}"
            public_subnet_ids: "{{default layout.existingNetwork.publicSubnetIds resources.public-subnet.[*].status.atProvider.id}}"
            # ROSA takes zone names, which differ between accounts: only AWS can say what they are.
            availability_zones: "{{resources.private-subnet.[*].status.atProvider.availabilityZone}}"
            # From here to `default_pools`, each is absent unless the claim asks for it.
            classic: "{{if layout.isClassic true}}"
            private: '{{if (eq layout.apiVisibility "Private") true}}'
            private_ingress: '{{if (eq layout.ingressVisibility "Private") true}}'
            zero_egress: "{{if layout.isEgressZero true}}"
            fips: "{{if layout.fips true}}"
            require_imds_v2: "{{if layout.requireImdsV2 true}}"
            kms_key_arn: "{{layout.encryption.kmsKeyArn}}"
            etcd_encryption: "{{layout.encryption.etcd}}"
            etcd_kms_key_arn: "{{layout.encryption.etcdKmsKeyArn}}"
            proxy: "{{layout.proxy}}"
            billing_account: "{{claim.spec.billingAccount}}"
            permissions_boundary: "{{claim.spec.permissionsBoundary}}"
            wanted_version: "{{layout.version}}"
            channel: "{{layout.channel}}"
            channel_pending: "{{if layout.isChannelPending true}}"
            acknowledged_upgrade: "{{layout.acknowledgedUpgrade}}"
            worker_disk_size: "{{layout.workerDiskGiB}}"
            machine_pools: "{{layout.machinePools}}"
            default_pools: "{{layout.defaultPools}}"
            replicas: "{{layout.workerCount}}"
            compute_machine_type: "{{layout.workerSize}}"
            tags: "{{layout.tags}}"
            sign_on: "{{layout.signOn.moduleEntry}}"
          env:
            - name: AWS_REGION
              value: "{{layout.region}}"
            - name: TF_VAR_admin_username
              secretKeyRef:
                namespace: "{{settings.namespace}}"
                name: "{{resources.inputs.metadata.name}}"
                key: username
            - name: TF_VAR_admin_password
              secretKeyRef:
                namespace: "{{settings.namespace}}"
                name: "{{resources.inputs.metadata.name}}"
                key: password
            - name: '{{if layout.signOn "TF_VAR_sign_on_client_secret"}}'
              secretKeyRef:
                namespace: "{{if layout.signOn settings.namespace}}"
                name: "{{if layout.signOn resources.inputs.metadata.name}}"
                key: '{{if layout.signOn "signOnClientSecret"}}'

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
          keys: [apiURL, consoleURL, username, password]
          mount: "{{settings.vault.mount}}"
          path: "{{layout.vaultPath}}"
          rotation:
            cloud: '{{if layout.rotation "Rosa"}}'
            after: "{{layout.rotation.after}}"
            request: "{{layout.rotation.request}}"
            clusterID: "{{if layout.rotation resources.workspace.status.atProvider.outputs.clusterID}}"
            clusterManagerConfig: "{{if layout.rotation settings.aws.nativeProviderConfig}}"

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
          labels: '{{merge claim.spec.fleetLabels settings.fleet.labels {"cloud": "Amazon", "vendor": "OpenShift"} }}'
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
          groups: "{{layout.signOn.groups}}"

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
