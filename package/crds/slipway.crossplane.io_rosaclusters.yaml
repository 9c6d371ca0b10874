# Generated from crates/api/src/provider by `cargo xtask generate`.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: rosaclusters.slipway.crossplane.io
spec:
  group: slipway.crossplane.io
  names:
    categories:
    - crossplane
    - managed
    - slipway
    kind: RosaCluster
    plural: rosaclusters
    singular: rosacluster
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
        description: A RosaCluster builds or adopts a Red Hat OpenShift Service on AWS cluster.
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
                description: The cluster that is wanted.
                properties:
                  acknowledgeUpgradeTo:
                    description: A minor version, such as "4.20", whose upgrade gates you agree to.
                    nullable: true
                    type: string
                  admin:
                    description: The admin that the cluster is built with. Without it, or with empty values, a password is generated.
                    nullable: true
                    properties:
                      passwordRef:
                        description: The password.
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
                      usernameRef:
                        description: The user name.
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
                    - passwordRef
                    - usernameRef
                    type: object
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
                  billingAccount:
                    description: The AWS account that pays for the subscription. The default is the cluster's own.
                    nullable: true
                    type: string
                  channel:
                    description: The channel that upgrades come from, such as stable-4.20.
                    maxLength: 32
                    nullable: true
                    pattern: ^[a-z]+-[0-9]+\.[0-9]+$
                    type: string
                  clusterName:
                    description: The cluster's name, unique in the Red Hat organisation. The default is this object's name.
                    maxLength: 54
                    nullable: true
                    pattern: ^[a-z]([-a-z0-9]*[a-z0-9])?$
                    type: string
                  controlPlaneType:
                    default: Hosted
                    description: Where the control plane runs. A Classic cluster can only be adopted, and gets no pools and no upgrades.
                    enum:
                    - Hosted
                    - Classic
                    type: string
                  deletionProtection:
                    description: |-
                      Whether the cluster manager refuses to let anybody else delete the cluster. The default is true. Deleting this
                      object lifts the protection. It is not set on an adopted cluster that is to outlive this object.
                    nullable: true
                    type: boolean
                  domain:
                    description: The cluster's part of its host names. Without it ROSA chooses.
                    nullable: true
                    type: string
                  egress:
                    description: Zero, for a cluster that has no way to the internet.
                    enum:
                    - Zero
                    - null
                    nullable: true
                    type: string
                  encryption:
                    default: {}
                    description: Encryption with keys of your own.
                    properties:
                      etcd:
                        description: Encrypts the values in etcd, besides its disks. fips and etcdKmsKeyArn each turn it on.
                        nullable: true
                        type: boolean
                      etcdKmsKeyArn:
                        description: "Hosted only, which cannot encrypt etcd without it: the KMS key for etcd, in the cluster's region."
                        nullable: true
                        type: string
                      kmsKeyArn:
                        description: The KMS key for the nodes' disks, in the cluster's region.
                        nullable: true
                        type: string
                    type: object
                  fips:
                    default: false
                    description: Whether the nodes use only FIPS-validated cryptography.
                    type: boolean
                  hostPrefix:
                    description: The prefix length of each node's share of podCidr. Without it ROSA takes 23.
                    format: uint32
                    maximum: 26.0
                    minimum: 23.0
                    nullable: true
                    type: integer
                  ingressVisibility:
                    default: Private
                    description: Who can reach the routes. The default is Private.
                    enum:
                    - Public
                    - Private
                    type: string
                  machineCidr:
                    description: An address range that holds every subnet. Without it ROSA takes 10.0.0.0/16.
                    nullable: true
                    type: string
                  machinePools:
                    additionalProperties:
                      description: A pool of nodes in one subnet.
                      properties:
                        disk:
                          description: Each node's disk in GiB. It cannot change.
                          format: uint32
                          maximum: 16384.0
                          minimum: 0.0
                          type: integer
                        labels:
                          additionalProperties:
                            type: string
                          description: Labels for new nodes.
                          type: object
                        max:
                          description: The most nodes of a pool that autoscales.
                          format: uint32
                          maximum: 500.0
                          minimum: 0.0
                          nullable: true
                          type: integer
                        min:
                          description: The fewest nodes of a pool that autoscales.
                          format: uint32
                          maximum: 500.0
                          minimum: 0.0
                          nullable: true
                          type: integer
                        replicas:
                          description: How many nodes, unless the pool autoscales.
                          format: uint32
                          maximum: 500.0
                          minimum: 0.0
                          nullable: true
                          type: integer
                        size:
                          description: The instance type. It cannot change.
                          type: string
                        spot:
                          description: Whether the nodes are Spot Instances. It cannot change.
                          type: boolean
                        subnet:
                          default: 0
                          description: Its subnet, as a position in network.privateSubnetIds that starts at 0. It cannot change.
                          format: uint32
                          maximum: 64.0
                          minimum: 0.0
                          type: integer
                        taints:
                          description: Taints for new nodes.
                          items:
                            properties:
                              effect:
                                description: What it does to pods that do not tolerate it.
                                enum:
                                - NoSchedule
                                - PreferNoSchedule
                                - NoExecute
                                type: string
                              key:
                                description: The taint's key.
                                type: string
                              value:
                                default: ""
                                description: Its value. Empty by default.
                                type: string
                            required:
                            - effect
                            - key
                            type: object
                          type: array
                      required:
                      - disk
                      - size
                      type: object
                    description: Further pools, by their names in ROSA. Pools that this object has not made are left alone.
                    type: object
                  network:
                    default: {}
                    description: The subnets of the machines and of the load balancers.
                    properties:
                      availabilityZones:
                        description: The names of the private subnets' zones. Without them, the subnets are looked up and checked.
                        items:
                          type: string
                        type: array
                      privateSubnetIds:
                        description: The nodes' subnets, each in a zone of its own.
                        items:
                          type: string
                        type: array
                      publicSubnetIds:
                        description: The subnets for public load balancers. A cluster with a private API server does not use them.
                        items:
                          type: string
                        type: array
                    type: object
                  owner:
                    description: The mark by which this object knows the cluster and its roles as its own. The default is `RosaCluster/<name>`.
                    maxLength: 256
                    nullable: true
                    pattern: ^[-A-Za-z0-9_.:/=+@]+$
                    type: string
                  permissionsBoundary:
                    description: The ARN of an IAM policy that bounds the permissions of the roles that this object makes.
                    nullable: true
                    type: string
                  podCidr:
                    description: The address range of the pods. Without it ROSA takes 10.128.0.0/14.
                    nullable: true
                    type: string
                  proxy:
                    default: {}
                    description: The cluster's proxy.
                    properties:
                      httpProxy:
                        description: The proxy for HTTP.
                        nullable: true
                        type: string
                      httpsProxy:
                        description: The proxy for HTTPS.
                        nullable: true
                        type: string
                      noProxy:
                        description: The domains, addresses and ranges that are reached directly, joined by commas.
                        nullable: true
                        type: string
                      trustBundle:
                        description: PEM certificates for the nodes to trust.
                        nullable: true
                        type: string
                    type: object
                  region:
                    description: The AWS region.
                    maxLength: 64
                    pattern: ^[-a-z0-9]+$
                    type: string
                  requireImdsV2:
                    description: Whether the nodes' metadata service needs a session token. The default for a new cluster is true.
                    nullable: true
                    type: boolean
                  rolePrefix:
                    description: |-
                      The start of the names of the cluster's IAM roles. The default is the cluster's name, which must then have at
                      most 32 characters.
                    maxLength: 32
                    nullable: true
                    pattern: ^[-A-Za-z0-9_]+$
                    type: string
                  serviceCidr:
                    description: The address range of the services. Without it ROSA takes 172.30.0.0/16.
                    nullable: true
                    type: string
                  signOn:
                    description: An OpenID Connect provider for people to log in with.
                    nullable: true
                    properties:
                      ca:
                        description: PEM certificates to trust for the provider.
                        nullable: true
                        type: string
                      claims:
                        default:
                          email: []
                          groups: []
                          name: []
                          preferredUsername: []
                        description: The token's claims that describe a user.
                        properties:
                          email:
                            default: []
                            description: Those that may hold the mail address.
                            items:
                              type: string
                            type: array
                          groups:
                            default: []
                            description: Those that list the user's groups.
                            items:
                              type: string
                            type: array
                          name:
                            default: []
                            description: Those that may hold the display name.
                            items:
                              type: string
                            type: array
                          preferredUsername:
                            default: []
                            description: Those that may hold the user name.
                            items:
                              type: string
                            type: array
                        type: object
                      clientID:
                        description: The client's id.
                        type: string
                      clientSecretRef:
                        description: Where the client's secret is.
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
                      extraScopes:
                        default: []
                        description: The scopes to ask for besides openid.
                        items:
                          type: string
                        type: array
                      issuer:
                        description: The provider's issuer URL.
                        type: string
                      name:
                        description: The provider's name on the login page.
                        type: string
                    required:
                    - clientID
                    - clientSecretRef
                    - issuer
                    - name
                    type: object
                  tags:
                    additionalProperties:
                      type: string
                    description: Tags for the cluster and its roles. The cluster keeps those that it was created with.
                    type: object
                  version:
                    description: The exact OpenShift version. Raising it upgrades the control plane, and then the pools of this object.
                    nullable: true
                    pattern: ^[0-9]+\.[0-9]+\.[0-9]+$
                    type: string
                  workers:
                    default: {}
                    description: The first workers, in a pool for each private subnet. Their count can change, unless the cluster is adopted.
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
                - region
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
                description: The Secret that gets apiURL, consoleURL, username and password.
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
                  availableUpgrades:
                    description: The versions that the cluster can be upgraded to.
                    items:
                      type: string
                    type: array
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
                  limitedSupport:
                    description: Why Red Hat has limited its support for the cluster.
                    items:
                      type: string
                    type: array
                  outputs:
                    description: The values that later stages read.
                    nullable: true
                    properties:
                      apiURL:
                        description: The URL of the API server.
                        nullable: true
                        type: string
                      channel:
                        description: The channel that upgrades come from.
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
                      networkRanges:
                        description: The address ranges of an adopted cluster's network, joined by commas.
                        nullable: true
                        type: string
                      oidcIssuer:
                        description: The issuer of the cluster's service account tokens, without `https://`.
                        nullable: true
                        type: string
                      oidcProviderARN:
                        description: The ARN of the IAM OIDC provider for that issuer.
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
                      workerSubnetIDs:
                        description: The subnets of the pools of a cluster that is adopted or about to be, joined by commas.
                        nullable: true
                        type: string
                      workerVersion:
                        description: The oldest version of the pools that this object upgrades.
                        nullable: true
                        type: string
                    type: object
                  rolesDigest:
                    description: A digest of the values that the IAM roles were last made to match.
                    nullable: true
                    type: string
                  state:
                    description: The cluster manager's state, such as installing or ready.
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
        title: RosaCluster
        type: object
    served: true
    storage: true
    subresources:
      status: {}
