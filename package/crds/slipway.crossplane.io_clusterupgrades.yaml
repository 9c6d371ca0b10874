# Generated from crates/api/src/provider by `cargo xtask generate`.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: clusterupgrades.slipway.crossplane.io
spec:
  group: slipway.crossplane.io
  names:
    categories:
    - crossplane
    - managed
    - slipway
    kind: ClusterUpgrade
    plural: clusterupgrades
    singular: clusterupgrade
  scope: Cluster
  versions:
  - additionalPrinterColumns:
    - jsonPath: .status.conditions[?(@.type=='Synced')].status
      name: SYNCED
      type: string
    - jsonPath: .status.conditions[?(@.type=='Ready')].status
      name: READY
      type: string
    - jsonPath: .spec.forProvider.version
      name: WANTED
      type: string
    - jsonPath: .status.atProvider.version
      name: VERSION
      type: string
    - jsonPath: .status.atProvider.workerVersion
      name: WORKERS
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
        description: A ClusterUpgrade raises a cluster's OpenShift version through the cluster's own API. Deleting it changes nothing.
        properties:
          spec:
            description: The cluster, and the least version that it is to run.
            properties:
              deletionPolicy:
                default: Delete
                description: Whether deleting this object deletes what it stands for (Delete) or leaves it in place (Orphan).
                enum:
                - Delete
                - Orphan
                type: string
              forProvider:
                description: The cluster, and the least version that it is to run.
                properties:
                  acknowledgeUpgradeTo:
                    description: A minor version, such as "4.20". It says that a person has checked what the cluster asks before that upgrade.
                    nullable: true
                    pattern: ^[0-9]{1,4}\.[0-9]{1,4}$
                    type: string
                  cluster:
                    description: The cluster to upgrade.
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
                  version:
                    description: |-
                      An exact version. A cluster below it is upgraded, and one above it is left there. Without it, the versions are
                      only reported.
                    nullable: true
                    pattern: ^(0|[1-9][0-9]{0,3})(\.(0|[1-9][0-9]{0,3})){2}$
                    type: string
                required:
                - cluster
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
                  version:
                    description: The newest version that the control plane has completed.
                    nullable: true
                    type: string
                  workerVersion:
                    description: The newest version that every worker has reached too.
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
        title: ClusterUpgrade
        type: object
    served: true
    storage: true
    subresources:
      status: {}
