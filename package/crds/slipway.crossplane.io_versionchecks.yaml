# Generated from crates/api/src/provider by `cargo xtask generate`.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: versionchecks.slipway.crossplane.io
spec:
  group: slipway.crossplane.io
  names:
    categories:
    - crossplane
    - managed
    - slipway
    kind: VersionCheck
    plural: versionchecks
    singular: versioncheck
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
        description: A VersionCheck is ready if a cloud offers an OpenShift version for new clusters. It changes nothing.
        properties:
          spec:
            description: The version to ask about.
            properties:
              deletionPolicy:
                default: Delete
                description: Whether deleting this object deletes what it stands for (Delete) or leaves it in place (Orphan).
                enum:
                - Delete
                - Orphan
                type: string
              forProvider:
                description: The version to ask about.
                properties:
                  channel:
                    description: "For a RosaCluster: its channel, such as `fast-4.20`. Without it the stable versions count."
                    maxLength: 64
                    nullable: true
                    type: string
                  clusterKind:
                    description: The kind that is to build the cluster.
                    enum:
                    - AroCluster
                    - RosaCluster
                    type: string
                  location:
                    description: The Azure region. It is needed for an AroCluster.
                    maxLength: 64
                    nullable: true
                    pattern: ^[a-z0-9]+$
                    type: string
                  operators:
                    description: "For an AroCluster with managed identities: the operators that get one. The version must have exactly these."
                    items:
                      type: string
                    type: array
                  version:
                    description: The exact OpenShift version.
                    pattern: ^[0-9]+\.[0-9]+\.[0-9]+$
                    type: string
                required:
                - clusterKind
                - version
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
                    description: Why the version cannot be installed, or why the cloud could not be asked.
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
        title: VersionCheck
        type: object
    served: true
    storage: true
    subresources:
      status: {}
