# What the native builder changes in the built-in ROSA blueprint. These resources take the place of the entry `workspace`.
# Entry names are stored in every cluster's resources: renaming one would ask for its removal.
patches:
  vpc:
    after: [version-check]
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
            clusterRef: {kind: RosaCluster, name: "{{resources.cluster.metadata.name}}"}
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
        providerConfigRef: {name: "{{settings.aws.nativeProviderConfig}}"}
        forProvider:
          clusterKind: RosaCluster
          version: "{{layout.version}}"
          channel: "{{layout.channel}}"
  - name: cluster
    stage: Cluster
    after: [Network, inputs]
    needsPrerequisites: true
    holds: true
    irreplaceable: true
    template:
      apiVersion: slipway.crossplane.io/v1alpha1
      kind: RosaCluster
      spec:
        providerConfigRef: {name: "{{settings.aws.nativeProviderConfig}}"}
        writeConnectionSecretToRef:
          namespace: "{{settings.namespace}}"
          name: "{{identity.name}}-connection"
        forProvider:
          owner: "{{identity.owner}}"
          clusterName: "{{if (not layout.adopt) identity.name}}"
          rolePrefix: "{{if (not layout.adopt) layout.rolePrefix}}"
          adopt:
            id: "{{layout.adopt.id}}"
            destroyWithObject: "{{layout.adopt.destroyWithClaim}}"
          region: "{{layout.region}}"
          controlPlaneType: '{{if layout.isClassic "Classic"}}'
          # The platform's tags, and the defaults for a new cluster, say nothing about one that exists.
          tags: "{{if layout.adopt claim.spec.tags layout.tags}}"
          domain: "{{if layout.adopt claim.spec.domain layout.domainPrefix}}"
          machineCidr: "{{if layout.adopt claim.spec.machineCidr layout.machineCidr}}"
          podCidr: "{{if layout.adopt claim.spec.podCidr layout.podCidr}}"
          serviceCidr: "{{if layout.adopt claim.spec.serviceCidr layout.serviceCidr}}"
          hostPrefix: "{{if layout.adopt claim.spec.hostPrefix layout.hostPrefix}}"
          requireImdsV2: "{{if layout.adopt claim.spec.requireImdsV2 layout.requireImdsV2}}"
          version: "{{layout.version}}"
          channel: "{{layout.channel}}"
          acknowledgeUpgradeTo: "{{layout.acknowledgedUpgrade}}"
          network:
            privateSubnetIds: "{{default layout.existingNetwork.privateSubnetIds resources.private-subnet.[*].status.atProvider.id}}"
            publicSubnetIds: "{{default layout.existingNetwork.publicSubnetIds resources.public-subnet.[*].status.atProvider.id}}"
            # ROSA takes zone names, which differ between accounts: only AWS can say what they are.
            availabilityZones: "{{resources.private-subnet.[*].status.atProvider.availabilityZone}}"
          apiServerVisibility: "{{layout.apiVisibility}}"
          ingressVisibility: "{{layout.ingressVisibility}}"
          egress: '{{if layout.isEgressZero "Zero"}}'
          fips: "{{if layout.fips true}}"
          encryption:
            kmsKeyArn: "{{layout.encryption.kmsKeyArn}}"
            etcd: "{{layout.encryption.etcd}}"
            etcdKmsKeyArn: "{{layout.encryption.etcdKmsKeyArn}}"
          workers:
            count: "{{if layout.adopt claim.spec.workers.count layout.workerCount}}"
            machineSize: "{{layout.workerSize}}"
            diskSizeGiB: "{{layout.workerDiskGiB}}"
          machinePools: "{{layout.machinePools}}"
          proxy:
            httpProxy: "{{layout.proxy.http_proxy}}"
            httpsProxy: "{{layout.proxy.https_proxy}}"
            noProxy: "{{layout.proxy.no_proxy}}"
            trustBundle: "{{layout.proxy.additional_trust_bundle}}"
          billingAccount: "{{claim.spec.billingAccount}}"
          permissionsBoundary: "{{claim.spec.permissionsBoundary}}"
          deletionProtection: "{{claim.spec.deletionProtection}}"
          admin:
            usernameRef:
              namespace: "{{settings.namespace}}"
              name: "{{resources.inputs.metadata.name}}"
              key: username
            passwordRef:
              namespace: "{{settings.namespace}}"
              name: "{{resources.inputs.metadata.name}}"
              key: password
          signOn:
            name: "{{layout.signOn.name}}"
            issuer: "{{layout.signOn.issuer}}"
            clientID: "{{layout.signOn.clientId}}"
            clientSecretRef:
              namespace: "{{if layout.signOn settings.namespace}}"
              name: "{{if layout.signOn resources.inputs.metadata.name}}"
              key: '{{if layout.signOn "signOnClientSecret"}}'
            extraScopes: "{{layout.signOn.extraScopes}}"
            claims: "{{layout.signOn.claims}}"
            ca: "{{layout.signOn.caBundle}}"
