# Generated from crates/api/src/provider by `cargo xtask generate`.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: aroclusters.slipway.crossplane.io
spec:
  group: slipway.crossplane.io
  names:
    categories:
    - crossplane
    - managed
    - slipway
    kind: AroCluster
    plural: aroclusters
    singular: arocluster
  scope: Cluster
  versions:
  - additionalPrinterColumns:
    - jsonPath: .status.conditions[?(@.type=='Synced')].status
      name: SYNCED
      type: string
    - jsonPath: .status.conditions[?(@.type=='Ready')].status
      name: READY
      type: string
    - jsonPath: .status.atProvider.state
      name: STATE
      type: string
    - jsonPath: .status.atProvider.outputs.version
      name: VERSION
      type: string
    - jsonPath: .status.atProvider.failure.reason
      name: FAILURE
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: AGE
      type: date
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: An AroCluster builds or adopts an Azure Red Hat OpenShift cluster.
        properties:
          spec:
            description: The cluster that is wanted, and where its credentials go.
            properties:
              deletionPolicy:
                default: Delete
                description: Whether deleting this object deletes what it stands for (Delete) or leaves it in place (Orphan).
                enum:
                - Delete
                - Orphan
                type: string
              forProvider:
                description: The cluster that is wanted. Only the tags, the service principal and upgradeableTo can change once it exists.
                properties:
                  adopt:
                    description: Takes over an existing cluster, once every value here is the cluster's own.
                    nullable: true
                    properties:
                      destroyWithObject:
                        description: Whether deleting this object destroys the cluster. By default the cluster stays.
                        type: boolean
                      id:
                        description: "The cluster's id: its Azure resource id, or its id in OpenShift Cluster Manager."
                        maxLength: 512
                        minLength: 1
                        type: string
                    required:
                    - id
                    type: object
                  apiServerVisibility:
                    default: Private
                    description: Who can reach the API server. The default is Private.
                    enum:
                    - Public
                    - Private
                    type: string
                  clusterName:
                    description: The cluster's name in Azure. The default is this object's name.
                    maxLength: 63
                    nullable: true
                    pattern: ^[-A-Za-z0-9_.()]*[-A-Za-z0-9_()]$
                    type: string
                  controlPlane:
                    default: {}
                    description: The machines of the control plane.
                    properties:
                      machineSize:
                        description: The virtual machine size. The default is Standard_D8s_v5.
                        nullable: true
                        type: string
                    type: object
                  domain:
                    description: A name under `<location>.aroapp.io`, or a custom domain. The default is the cluster's name.
                    nullable: true
                    type: string
                  egress:
                    default: LoadBalancer
                    description: How traffic leaves the cluster.
                    enum:
                    - LoadBalancer
                    - UserDefinedRouting
                    type: string
                  encryption:
                    default:
                      atHost: false
                    description: How the machines' disks are encrypted.
                    properties:
                      atHost:
                        default: false
                        description: Whether temporary disks and disk caches are encrypted too.
                        type: boolean
                      diskEncryptionSetId:
                        description: The resource id of a disk encryption set.
                        nullable: true
                        type: string
                    type: object
                  fips:
                    default: false
                    description: Whether the machines use only FIPS-validated cryptography.
                    type: boolean
                  ingressVisibility:
                    default: Private
                    description: Who can reach the routes. The default is Private.
                    enum:
                    - Public
                    - Private
                    type: string
                  location:
                    description: The Azure region.
                    maxLength: 64
                    pattern: ^[a-z0-9]+$
                    type: string
                  managedIdentities:
                    description: The cluster's managed identities, which must have their roles already and must outlive the cluster.
                    nullable: true
                    properties:
                      cluster:
                        description: The resource id of the cluster's own identity.
                        type: string
                      operators:
                        additionalProperties:
                          type: string
                        description: The resource id of each operator's identity, by the operator's name.
                        type: object
                    required:
                    - cluster
                    - operators
                    type: object
                  managedResourceGroupName:
                    description: The resource group that ARO makes for the machines. The default is `<clusterName>-managed`.
                    maxLength: 90
                    nullable: true
                    pattern: ^[-A-Za-z0-9_.()]*[-A-Za-z0-9_()]$
                    type: string
                  network:
                    description: The subnets of the machines. They are needed unless the cluster is adopted.
                    nullable: true
                    properties:
                      controlPlaneSubnetId:
                        description: The resource id of the control plane's subnet.
                        type: string
                      preconfiguredNSG:
                        default: false
                        description: Whether both subnets have a network security group that ARO is to leave in place.
                        type: boolean
                      workerSubnetId:
                        description: The resource id of the workers' subnet.
                        type: string
                    required:
                    - controlPlaneSubnetId
                    - workerSubnetId
                    type: object
                  owner:
                    description: The mark by which this object knows the cluster as its own. The default is `AroCluster/<name>`.
                    maxLength: 256
                    nullable: true
                    pattern: ^[-A-Za-z0-9_.:/=+@]+$
                    type: string
                  podCidr:
                    description: The address range of the pods. The default is 10.128.0.0/14.
                    nullable: true
                    type: string
                  pullSecretRef:
                    description: A Red Hat pull secret, which is read only for the install. An empty value stands for none.
                    nullable: true
                    properties:
                      key:
                        description: The key in the Secret.
                        maxLength: 253
                        minLength: 1
                        type: string
                      name:
                        description: The Secret's name.
                        maxLength: 253
                        minLength: 1
                        pattern: ^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$
                        type: string
                      namespace:
                        description: The Secret's namespace.
                        maxLength: 63
                        minLength: 1
                        pattern: ^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$
                        type: string
                    required:
                    - key
                    - name
                    - namespace
                    type: object
                  resourceGroupName:
                    description: The existing resource group that holds the cluster. It is needed unless the cluster is adopted.
                    maxLength: 90
                    nullable: true
                    pattern: ^[-A-Za-z0-9_.()]*[-A-Za-z0-9_()]$
                    type: string
                  serviceCidr:
                    description: The address range of the services. The default is 172.30.0.0/16.
                    nullable: true
                    type: string
                  servicePrincipal:
                    description: The cluster's service principal. A new cluster needs this or managedIdentities.
                    nullable: true
                    properties:
                      clientIDRef:
                        description: The principal's client id.
                        properties:
                          key:
                            description: The key in the Secret.
                            maxLength: 253
                            minLength: 1
                            type: string
                          name:
                            description: The Secret's name.
                            maxLength: 253
                            minLength: 1
                            pattern: ^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$
                            type: string
                          namespace:
                            description: The Secret's namespace.
                            maxLength: 63
                            minLength: 1
                            pattern: ^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$
                            type: string
                        required:
                        - key
                        - name
                        - namespace
                        type: object
                      clientSecretRef:
                        description: Its client secret.
                        properties:
                          key:
                            description: The key in the Secret.
                            maxLength: 253
                            minLength: 1
                            type: string
                          name:
                            description: The Secret's name.
                            maxLength: 253
                            minLength: 1
                            pattern: ^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$
                            type: string
                          namespace:
                            description: The Secret's namespace.
                            maxLength: 63
                            minLength: 1
                            pattern: ^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$
                            type: string
                        required:
                        - key
                        - name
                        - namespace
                        type: object
                    required:
                    - clientIDRef
                    - clientSecretRef
                    type: object
                  tags:
                    additionalProperties:
                      type: string
                    description: Tags for the cluster's resource. Tags that others add are left alone.
                    type: object
                  upgradeableTo:
                    description: |-
                      An exact version whose minor version the managed identities are prepared for. This upgrades nothing, and is
                      ignored for a cluster with a service principal.
                    nullable: true
                    pattern: ^[0-9]+\.[0-9]+\.[0-9]+$
                    type: string
                  version:
                    description: The exact OpenShift version to install. Without it ARO chooses.
                    nullable: true
                    pattern: ^[0-9]+\.[0-9]+\.[0-9]+$
                    type: string
                  workers:
                    default: {}
                    description: The workers. The default is three of the size Standard_D4s_v5, with 128 GiB each.
                    properties:
                      count:
                        description: How many.
                        format: uint32
                        maximum: 500.0
                        minimum: 0.0
                        nullable: true
                        type: integer
                      diskSizeGiB:
                        description: Each worker's disk in GiB.
                        format: uint32
                        maximum: 16384.0
                        minimum: 0.0
                        nullable: true
                        type: integer
                      machineSize:
                        description: The virtual machine size or the instance type.
                        nullable: true
                        type: string
                    type: object
                required:
                - location
                type: object
              managementPolicies:
                default:
                - "*"
                description: "What the provider may do: [\"*\"] for everything, or a list that includes Observe. An empty list pauses."
                items:
                  description: One thing that the provider may do.
                  enum:
                  - "*"
                  - Observe
                  - Create
                  - Update
                  - Delete
                  - LateInitialize
                  type: string
                type: array
              providerConfigRef:
                default:
                  name: default
                description: The ProviderConfig to use.
                properties:
                  name:
                    description: The ProviderConfig's name.
                    maxLength: 253
                    minLength: 1
                    pattern: ^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$
                    type: string
                required:
                - name
                type: object
              writeConnectionSecretToRef:
                description: The Secret that gets apiURL, consoleURL, username, password and kubeconfig.
                properties:
                  name:
                    description: The Secret's name.
                    maxLength: 253
                    minLength: 1
                    pattern: ^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$
                    type: string
                  namespace:
                    description: The Secret's namespace.
                    maxLength: 63
                    minLength: 1
                    pattern: ^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$
                    type: string
                required:
                - name
                - namespace
                type: object
            required:
            - forProvider
            - writeConnectionSecretToRef
            type: object
          status:
            description: What the provider last saw.
            nullable: true
            properties:
              atProvider:
                description: The state of the thing that this object stands for.
                properties:
                  credentialsRevision:
                    description: The revisions of the cluster and of the connection Secret at which the credentials were last read.
                    nullable: true
                    type: string
                  failure:
                    description: Why the last reconcile failed.
                    nullable: true
                    properties:
                      cause:
                        description: What went wrong, with the cloud's own words if it has any.
                        type: string
                      field:
                        description: The path under spec.forProvider that the remedy is about.
                        nullable: true
                        type: string
                      pools:
                        description: The machine pools that the cloud has refused.
                        items:
                          type: string
                        type: array
                      reason:
                        description: The cause, as one stable word.
                        type: string
                      remedy:
                        description: What a person should do, if the provider knows.
                        nullable: true
                        type: string
                    required:
                    - cause
                    - reason
                    type: object
                  operation:
                    description: The last operation that the provider started, until one succeeds.
                    nullable: true
                    properties:
                      error:
                        description: Azure's error for the last attempt that failed.
                        nullable: true
                        type: string
                      failedAt:
                        description: When that attempt was found to have failed (RFC 3339).
                        nullable: true
                        type: string
                      failures:
                        default: 0
                        description: How many attempts have failed in a row.
                        format: uint32
                        minimum: 0.0
                        type: integer
                      kind:
                        description: What it does.
                        enum:
                        - Create
                        - Update
                        - Delete
                        type: string
                      principal:
                        description: A digest of the service principal's login that it gives to the cluster.
                        nullable: true
                        type: string
                      request:
                        description: A digest of what was asked for. Another request is tried at once.
                        type: string
                      url:
                        description: Where Azure reports on it, while it runs.
                        nullable: true
                        type: string
                    required:
                    - kind
                    - request
                    type: object
                  outputs:
                    description: The values that later stages read. They appear once the cluster has been installed.
                    nullable: true
                    properties:
                      apiIP:
                        description: The API server's IPv4 address.
                        nullable: true
                        type: string
                      apiURL:
                        description: The URL of the API server.
                        nullable: true
                        type: string
                      clusterDomain:
                        description: The API server's host name without `api.`.
                        nullable: true
                        type: string
                      clusterID:
                        description: The cluster's id in the cloud.
                        nullable: true
                        type: string
                      consoleURL:
                        description: The URL of the web console.
                        nullable: true
                        type: string
                      hubName:
                        description: The name of the ManagedCluster that an adopted cluster had on this hub already.
                        nullable: true
                        type: string
                      hubOwner:
                        description: The owner mark that this ManagedCluster had.
                        nullable: true
                        type: string
                      ingressIP:
                        description: The IPv4 address of the routes.
                        nullable: true
                        type: string
                      networkRanges:
                        description: The address ranges of an adopted cluster's network, joined by commas.
                        nullable: true
                        type: string
                      principalDigest:
                        description: A digest of the service principal's login that Azure has given to the cluster.
                        nullable: true
                        type: string
                      provisioningState:
                        description: Azure's provisioning state.
                        nullable: true
                        type: string
                      unmanagedWorkers:
                        description: How many workers an adopted cluster can have outside the pools that this object manages.
                        nullable: true
                        type: string
                      usable:
                        description: True once the cluster works and its credentials are in the connection Secret, even if an update fails.
                        nullable: true
                        type: boolean
                      version:
                        description: The OpenShift version that the cloud reports.
                        nullable: true
                        type: string
                    type: object
                  state:
                    description: Azure's provisioning state, such as Creating or Succeeded.
                    nullable: true
                    type: string
                type: object
              conditions:
                description: Ready says whether the thing is usable; Synced, whether the provider's last pass succeeded.
                items:
                  properties:
                    lastTransitionTime:
                      description: When status changed.
                      format: date-time
                      type: string
                    message:
                      description: The cause and the remedy, for people.
                      type: string
                    observedGeneration:
                      description: The generation judged.
                      format: int64
                      type: integer
                    reason:
                      description: The cause, as one stable word.
                      type: string
                    status:
                      description: True, False or Unknown.
                      type: string
                    type:
                      description: What the condition is about.
                      type: string
                  required:
                  - lastTransitionTime
                  - reason
                  - status
                  - type
                  type: object
                type: array
                x-kubernetes-list-map-keys:
                - type
                x-kubernetes-list-type: map
              lastHandledReconcileAt:
                description: The last value of the annotation crossplane.io/reconcile-requested-at that was acted on.
                nullable: true
                type: string
              observedGeneration:
                description: The generation of the spec that this status describes.
                format: int64
                nullable: true
                type: integer
            type: object
        required:
        - spec
        title: AroCluster
        type: object
    served: true
    storage: true
    subresources:
      status: {}
