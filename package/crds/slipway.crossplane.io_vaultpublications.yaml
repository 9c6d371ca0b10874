# Generated from crates/api/src/provider by `cargo xtask generate`.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: vaultpublications.slipway.crossplane.io
spec:
  group: slipway.crossplane.io
  names:
    categories:
    - crossplane
    - managed
    - slipway
    kind: VaultPublication
    plural: vaultpublications
    singular: vaultpublication
  scope: Cluster
  versions:
  - additionalPrinterColumns:
    - jsonPath: .status.conditions[?(@.type=='Synced')].status
      name: SYNCED
      type: string
    - jsonPath: .status.conditions[?(@.type=='Ready')].status
      name: READY
      type: string
    - jsonPath: .metadata.annotations.crossplane\.io/external-name
      name: EXTERNAL-NAME
      type: string
    - jsonPath: .status.atProvider.version
      name: VERSION
      type: integer
    - jsonPath: .status.atProvider.certificateExpiresAt
      name: EXPIRES
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: AGE
      type: date
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: A VaultPublication keeps an entry in Vault's key-value store equal to a Secret.
        properties:
          spec:
            description: The Secret to publish, and where.
            properties:
              deletionPolicy:
                default: Delete
                description: Whether deleting this object deletes what it stands for (Delete) or leaves it in place (Orphan).
                enum:
                - Delete
                - Orphan
                type: string
              forProvider:
                description: The Secret to publish, and where.
                properties:
                  adopt:
                    description: Take over, and overwrite, an existing entry that has no owner mark. Deleting this object then leaves it in Vault.
                    type: boolean
                  adoptFrom:
                    description: |-
                      Take over, and overwrite, an existing entry that has exactly this owner mark. Deleting this object then leaves
                      it in Vault.
                    maxLength: 512
                    minLength: 1
                    nullable: true
                    type: string
                  keys:
                    description: Publish just these keys, and only when none is missing or empty. The default is every key that is not empty.
                    items:
                      maxLength: 253
                      pattern: ^[-._a-zA-Z0-9]+$
                      type: string
                    maxItems: 256
                    minItems: 1
                    nullable: true
                    type: array
                  mount:
                    description: Where the KV engine is mounted. Its version, 1 or 2, is detected.
                    maxLength: 256
                    pattern: ^\.*[A-Za-z0-9_-][A-Za-z0-9._-]*(/\.*[A-Za-z0-9_-][A-Za-z0-9._-]*)*$
                    type: string
                  owner:
                    description: The mark by which this object knows the entry as its own. The default is `VaultPublication/<name>`.
                    maxLength: 512
                    nullable: true
                    pattern: ^[!-~]+$
                    type: string
                  path:
                    description: The entry's path in the mount, without KV version 2's data/ prefix.
                    maxLength: 512
                    pattern: ^\.*[A-Za-z0-9_-][A-Za-z0-9._-]*(/\.*[A-Za-z0-9_-][A-Za-z0-9._-]*)*$
                    type: string
                  rotation:
                    description: Replace the admin password in the entry, and on its cluster.
                    nullable: true
                    properties:
                      after:
                        description: The age at which the password is replaced, such as `90d`. Without it, only a request replaces the password.
                        maxLength: 64
                        minLength: 1
                        nullable: true
                        type: string
                      cloud:
                        description: The kind of cluster, which decides how a password is set.
                        enum:
                        - Aro
                        - Rosa
                        type: string
                      clusterID:
                        description: "ROSA only: the cluster's id in OpenShift Cluster Manager."
                        maxLength: 256
                        nullable: true
                        type: string
                      clusterManagerConfig:
                        description: "ROSA only: the ProviderConfig whose `spec.aws.clusterManager` may change the cluster."
                        maxLength: 253
                        nullable: true
                        type: string
                      request:
                        description: Each new value asks for one rotation.
                        maxLength: 256
                        minLength: 1
                        nullable: true
                        type: string
                    required:
                    - cloud
                    type: object
                  sourceSecretRef:
                    description: The Secret whose values are published. They must be UTF-8 text.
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
                - mount
                - path
                - sourceSecretRef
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
                  certificateExpiresAt:
                    description: When the client certificate in the entry's kubeconfig expires (RFC 3339).
                    nullable: true
                    type: string
                  keys:
                    description: The names of the published keys.
                    items:
                      type: string
                    type: array
                  mount:
                    description: The mount that holds the entry.
                    nullable: true
                    type: string
                  path:
                    description: The entry's path in the mount.
                    nullable: true
                    type: string
                  rotation:
                    description: The rotation of the admin password. Absent until one is asked for.
                    nullable: true
                    properties:
                      dueAt:
                        description: When the password is next replaced without a request (RFC 3339).
                        nullable: true
                        type: string
                      message:
                        description: What a rotation waits for or, with the remedy, why it has failed.
                        nullable: true
                        type: string
                      request:
                        description: The latest request that `state` takes into account.
                        nullable: true
                        type: string
                      rotatedAt:
                        description: When the password was last replaced (RFC 3339).
                        nullable: true
                        type: string
                      state:
                        description: Whether a rotation is due, and how it is going.
                        enum:
                        - Idle
                        - Rotating
                        - Failed
                        - Impossible
                        - null
                        nullable: true
                        type: string
                    type: object
                  sourceUID:
                    description: The UID of the Secret that the values came from, by which a restored copy is told from an edit.
                    nullable: true
                    type: string
                  version:
                    description: The version that holds the published values. Absent on KV version 1.
                    format: int64
                    nullable: true
                    type: integer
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
        title: VaultPublication
        type: object
    served: true
    storage: true
    subresources:
      status: {}
