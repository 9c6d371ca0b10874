# Generated from crates/api/src/provider by `cargo xtask generate`.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: fleetregistrations.slipway.crossplane.io
spec:
  group: slipway.crossplane.io
  names:
    categories:
    - crossplane
    - managed
    - slipway
    kind: FleetRegistration
    plural: fleetregistrations
    singular: fleetregistration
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
        description: A FleetRegistration imports a cluster into the ACM or MCE hub, with credentials read from Vault.
        properties:
          spec:
            description: The cluster to register, and where its credentials are.
            properties:
              deletionPolicy:
                default: Delete
                description: Whether deleting this object deletes what it stands for (Delete) or leaves it in place (Orphan).
                enum:
                - Delete
                - Orphan
                type: string
              forProvider:
                description: The cluster to register, and where its credentials are.
                properties:
                  addons:
                    description: ACM's add-ons, all of which are on by default. Without this field, an adopted cluster keeps its own. A hub with MCE alone has none, and ignores this.
                    nullable: true
                    properties:
                      applicationManager:
                        description: Application lifecycle management.
                        nullable: true
                        type: boolean
                      certPolicyController:
                        description: Certificate policies.
                        nullable: true
                        type: boolean
                      policyController:
                        description: Governance policies.
                        nullable: true
                        type: boolean
                      searchCollector:
                        description: The hub's search index.
                        nullable: true
                        type: boolean
                    type: object
                  adopt:
                    description: Take over an existing ManagedCluster that has no owner mark. Deleting this object then leaves it in the fleet.
                    type: boolean
                  adoptFrom:
                    description: Take over an existing ManagedCluster that has exactly this owner mark. Deleting this object then leaves it in the fleet.
                    maxLength: 512
                    minLength: 1
                    nullable: true
                    type: string
                  clusterName:
                    description: The name of the ManagedCluster, and of the namespace that the hub makes for it. It cannot be changed.
                    maxLength: 63
                    pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                    type: string
                  clusterSet:
                    description: The ManagedClusterSet to join. Without it the hub chooses, which means `default`.
                    maxLength: 63
                    nullable: true
                    pattern: ^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$
                    type: string
                  credentials:
                    description: "The Vault entry with the cluster's admin login: the key `kubeconfig`, or `apiURL`, `username` and `password`."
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
                  klusterletConfig:
                    description: The hub's KlusterletConfig that gives the cluster's agent a proxy, image mirrors or another way to the hub.
                    maxLength: 253
                    nullable: true
                    pattern: ^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$
                    type: string
                  labels:
                    additionalProperties:
                      type: string
                    description: Labels for the ManagedCluster. Labels that others put there are left alone.
                    type: object
                  owner:
                    description: The mark by which this object knows the ManagedCluster as its own. The default is `FleetRegistration/<name>`.
                    maxLength: 512
                    nullable: true
                    pattern: ^[!-~]+$
                    type: string
                  reimport:
                    description: Set this to any new value, such as today's date, to import the cluster again with what Vault holds now.
                    maxLength: 128
                    minLength: 1
                    nullable: true
                    type: string
                required:
                - clusterName
                - credentials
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
                    description: The name of the ManagedCluster, once it exists.
                    nullable: true
                    type: string
                  clusterSet:
                    description: The ManagedClusterSet that the cluster is in.
                    nullable: true
                    type: string
                  hub:
                    description: "What runs on the hub: ACM, MCE or OCM."
                    nullable: true
                    type: string
                  reimported:
                    description: The last value of `reimport` whose credentials the hub has used.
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
        title: FleetRegistration
        type: object
    served: true
    storage: true
    subresources:
      status: {}
