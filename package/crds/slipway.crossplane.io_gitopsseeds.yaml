# Generated from crates/api/src/provider by `cargo xtask generate`.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: gitopsseeds.slipway.crossplane.io
spec:
  group: slipway.crossplane.io
  names:
    categories:
    - crossplane
    - managed
    - slipway
    kind: GitOpsSeed
    plural: gitopsseeds
    singular: gitopsseed
  scope: Cluster
  versions:
  - additionalPrinterColumns:
    - jsonPath: .status.conditions[?(@.type=='Synced')].status
      name: SYNCED
      type: string
    - jsonPath: .status.conditions[?(@.type=='Ready')].status
      name: READY
      type: string
    - jsonPath: .spec.forProvider.clusterName
      name: CLUSTER
      type: string
    - jsonPath: .status.conditions[?(@.type=='Ready')].reason
      name: REASON
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: AGE
      type: date
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: A GitOpsSeed installs OpenShift GitOps on a cluster of the fleet, and points it at a Git repository.
        properties:
          spec:
            description: The cluster to seed, and the repository to seed it from.
            properties:
              deletionPolicy:
                default: Delete
                description: Whether deleting this object deletes what it stands for (Delete) or leaves it in place (Orphan).
                enum:
                - Delete
                - Orphan
                type: string
              forProvider:
                description: The cluster to seed, and the repository to seed it from.
                properties:
                  adoptFrom:
                    description: Take over the ManifestWorks of a seed that has exactly this owner mark. Deleting this object then leaves them.
                    maxLength: 512
                    minLength: 1
                    nullable: true
                    type: string
                  clusterName:
                    description: The name of the ManagedCluster. It cannot be changed.
                    maxLength: 63
                    pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                    type: string
                  credentials:
                    description: The Vault entry with the cluster's admin login. It is needed only to deliver the repository's credential.
                    nullable: true
                    properties:
                      mount:
                        description: Where the KV engine is mounted.
                        maxLength: 256
                        pattern: ^\.*[A-Za-z0-9_-][A-Za-z0-9._-]*(/\.*[A-Za-z0-9_-][A-Za-z0-9._-]*)*$
                        type: string
                      path:
                        description: The entry's path in the mount, without KV version 2's data/ prefix.
                        maxLength: 512
                        pattern: ^\.*[A-Za-z0-9_-][A-Za-z0-9._-]*(/\.*[A-Za-z0-9_-][A-Za-z0-9._-]*)*$
                        type: string
                    required:
                    - mount
                    - path
                    type: object
                  operator:
                    description: Where the OpenShift GitOps operator comes from.
                    nullable: true
                    properties:
                      catalogSource:
                        description: The CatalogSource. The default is `redhat-operators`.
                        maxLength: 253
                        nullable: true
                        pattern: ^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$
                        type: string
                      catalogSourceNamespace:
                        description: The CatalogSource's namespace. The default is `openshift-marketplace`.
                        maxLength: 63
                        nullable: true
                        pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                        type: string
                      channel:
                        description: "`latest`, which is the default, or a channel such as `gitops-1.20`."
                        maxLength: 253
                        minLength: 1
                        nullable: true
                        type: string
                      preinstalled:
                        description: "The cluster already has the operator, so send no Subscription and no OperatorGroup: a second would break it."
                        type: boolean
                    type: object
                  owner:
                    description: |-
                      The mark by which this object knows its ManifestWorks. The default is `GitOpsSeed/<name>`. When it is given, a
                      ManagedCluster that has another owner's mark is refused.
                    maxLength: 512
                    nullable: true
                    pattern: ^[!-~]+$
                    type: string
                  repository:
                    description: What the cluster is to run.
                    properties:
                      caBundle:
                        description: "For an https address: the PEM certificates of the CA that signed the Git server's."
                        maxLength: 65536
                        minLength: 1
                        nullable: true
                        type: string
                      credentialsSecretRef:
                        description: |-
                          A Secret on the hub with the keys of an Argo CD repository Secret, such as `username` and `password`, or
                          `sshPrivateKey`. It is sent straight to the cluster, and never in a ManifestWork.
                        nullable: true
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
                      knownHosts:
                        description: "For an SSH address: host keys, as `ssh-keyscan` prints them. They replace Argo CD's own list."
                        maxLength: 65536
                        minLength: 1
                        nullable: true
                        type: string
                      path:
                        description: Each folder directly in this one becomes an Application. Use `.` for the repository's root.
                        maxLength: 1024
                        minLength: 1
                        type: string
                      revision:
                        description: A branch, tag or commit. The default is HEAD.
                        maxLength: 256
                        minLength: 1
                        nullable: true
                        type: string
                      url:
                        description: An https or SSH address, with no password or token in it.
                        maxLength: 2048
                        minLength: 1
                        type: string
                    required:
                    - path
                    - url
                    type: object
                required:
                - clusterName
                - repository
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
            required:
            - forProvider
            type: object
          status:
            description: What the provider last saw.
            nullable: true
            properties:
              atProvider:
                description: The state of the thing that this object stands for.
                properties:
                  clusterName:
                    description: The name of the ManagedCluster, once it has been sent anything.
                    nullable: true
                    type: string
                  installedCSV:
                    description: The installed version of the operator, as the name of its ClusterServiceVersion.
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
        title: GitOpsSeed
        type: object
    served: true
    storage: true
    subresources:
      status: {}
