# Generated from crates/api/src/provider by `cargo xtask generate`.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: accessgrants.slipway.crossplane.io
spec:
  group: slipway.crossplane.io
  names:
    categories:
    - crossplane
    - managed
    - slipway
    kind: AccessGrant
    plural: accessgrants
    singular: accessgrant
  scope: Cluster
  versions:
  - additionalPrinterColumns:
    - jsonPath: .status.conditions[?(@.type=='Synced')].status
      name: SYNCED
      type: string
    - jsonPath: .status.conditions[?(@.type=='Ready')].status
      name: READY
      type: string
    - jsonPath: .spec.forProvider.role
      name: ROLE
      type: string
    - jsonPath: .status.atProvider.expiresAt
      name: EXPIRES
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
        description: An AccessGrant gives one consumer a role on a cluster, through a kubeconfig with a short-lived token.
        properties:
          spec:
            description: The cluster, the rights, and where the kubeconfig goes.
            properties:
              deletionPolicy:
                default: Delete
                description: Whether deleting this object deletes what it stands for (Delete) or leaves it in place (Orphan).
                enum:
                - Delete
                - Orphan
                type: string
              forProvider:
                description: The cluster, the rights, and where the kubeconfig goes.
                properties:
                  cluster:
                    description: The cluster to give access to.
                    properties:
                      clusterRef:
                        description: The same, for a cluster that an AroCluster or a RosaCluster builds.
                        nullable: true
                        properties:
                          kind:
                            description: The object's kind.
                            enum:
                            - AroCluster
                            - RosaCluster
                            type: string
                          name:
                            description: Its name.
                            maxLength: 253
                            minLength: 1
                            pattern: ^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$
                            type: string
                        required:
                        - kind
                        - name
                        type: object
                      credentials:
                        description: The Vault entry with the cluster's admin login. The provider waits for it. It cannot be changed.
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
                      owner:
                        description: The owner mark that the entry must have. An entry with any other, or none, is refused.
                        maxLength: 512
                        nullable: true
                        pattern: ^[!-~]+$
                        type: string
                      workspaceRef:
                        description: |-
                          The Workspace that builds the cluster. While it is destroying the cluster, a deletion does not wait for the
                          cluster to answer. Without this, such a deletion ends when the cluster's entry has left Vault.
                        nullable: true
                        properties:
                          apiVersion:
                            description: "`opentofu.upbound.io/v1beta1` or `tf.upbound.io/v1beta1`."
                            maxLength: 64
                            pattern: ^(opentofu|tf)\.upbound\.io/v[a-z0-9]+$
                            type: string
                          name:
                            description: The Workspace's name.
                            maxLength: 253
                            minLength: 1
                            pattern: ^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$
                            type: string
                        required:
                        - apiVersion
                        - name
                        type: object
                    required:
                    - credentials
                    type: object
                  deliverTo:
                    description: Where the keys `kubeconfig`, `token`, `apiURL` and `expiresAt` go.
                    minProperties: 1
                    properties:
                      secretRef:
                        description: A Secret on the hub.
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
                      vault:
                        description: An entry in Vault.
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
                    type: object
                  endsAt:
                    description: When access is revoked, such as 2030-01-31T18:00:00Z. Without it, access lasts until this object is deleted.
                    format: date-time
                    maxLength: 64
                    nullable: true
                    type: string
                  namespaces:
                    description: |-
                      The role holds in these namespaces only, which are waited for and never created. Leave the field out for the
                      whole cluster.
                    items:
                      maxLength: 63
                      pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                      type: string
                    maxItems: 64
                    minItems: 1
                    nullable: true
                    type: array
                  owner:
                    description: |-
                      The mark by which this object knows its service account, bindings, Secret and Vault entry. The default is
                      `AccessGrant/<name>`. It cannot be changed.
                    maxLength: 512
                    nullable: true
                    pattern: ^[!-~]+$
                    type: string
                  renewAfterSeconds:
                    description: The age at which a token is replaced. The default, and the most that counts, is half of its lifetime.
                    format: int64
                    maximum: 86400.0
                    minimum: 1.0
                    nullable: true
                    type: integer
                  role:
                    description: A ClusterRole on the cluster, such as `view`, `edit` or `admin`.
                    maxLength: 253
                    pattern: ^[A-Za-z0-9]([-A-Za-z0-9.:_]*[A-Za-z0-9])?$
                    type: string
                  tokenLifetimeSeconds:
                    description: How long each token lasts. The default is 3600.
                    format: int64
                    maximum: 86400.0
                    minimum: 600.0
                    nullable: true
                    type: integer
                required:
                - cluster
                - deliverTo
                - role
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
                  apiURL:
                    description: The cluster's API.
                    nullable: true
                    type: string
                  deliveredTo:
                    description: Where a kubeconfig may have been put, and so must be removed from.
                    minProperties: 1
                    nullable: true
                    properties:
                      secretRef:
                        description: A Secret on the hub.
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
                      vault:
                        description: An entry in Vault.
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
                    type: object
                  expiresAt:
                    description: When the delivered token lapses, or the grant ends if that is sooner (RFC 3339).
                    nullable: true
                    type: string
                  lastOperation:
                    description: What the provider last did, or is doing.
                    nullable: true
                    properties:
                      message:
                        description: The cause and the remedy, for people.
                        nullable: true
                        type: string
                      reason:
                        description: The cause of a wait or a failure, as one stable word.
                        nullable: true
                        type: string
                      since:
                        description: When the operation came into this state (RFC 3339).
                        type: string
                      state:
                        description: InProgress, Succeeded or Failed. What has failed is tried again.
                        enum:
                        - InProgress
                        - Succeeded
                        - Failed
                        type: string
                      type:
                        description: Bind, Renew or Unbind.
                        enum:
                        - Bind
                        - Renew
                        - Unbind
                        type: string
                    required:
                    - since
                    - state
                    - type
                    type: object
                  renewsAt:
                    description: When the token is due to be replaced (RFC 3339). Absent if it lasts until the grant ends.
                    nullable: true
                    type: string
                  username:
                    description: The name under which the consumer appears in the cluster's audit log.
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
        title: AccessGrant
        type: object
    served: true
    storage: true
    subresources:
      status: {}
