# Generated from crates/api/src/provider by `cargo xtask generate`.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: clusterlogins.slipway.crossplane.io
spec:
  group: slipway.crossplane.io
  names:
    categories:
    - crossplane
    - managed
    - slipway
    kind: ClusterLogin
    plural: clusterlogins
    singular: clusterlogin
  scope: Cluster
  versions:
  - additionalPrinterColumns:
    - jsonPath: .status.conditions[?(@.type=='Synced')].status
      name: SYNCED
      type: string
    - jsonPath: .status.conditions[?(@.type=='Ready')].status
      name: READY
      type: string
    - jsonPath: .spec.forProvider.identityProvider.name
      name: PROVIDER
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
        description: A ClusterLogin keeps a cluster's group bindings and, if asked, an OpenID Connect entry in its OAuth settings.
        properties:
          spec:
            description: The cluster, its identity provider, and what each group may do.
            properties:
              deletionPolicy:
                default: Delete
                description: Whether deleting this object deletes what it stands for (Delete) or leaves it in place (Orphan).
                enum:
                - Delete
                - Orphan
                type: string
              forProvider:
                description: The cluster, its identity provider, and what each group may do.
                properties:
                  cluster:
                    description: The cluster that people sign on to.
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
                  groups:
                    description: The roles of groups. Removing an item removes its bindings.
                    items:
                      description: One role of one group.
                      properties:
                        name:
                          description: The group, as the identity provider names it. Kubernetes' own groups, which start with `system:`, are refused.
                          maxLength: 253
                          minLength: 1
                          type: string
                        namespaces:
                          description: |-
                            The role holds in these namespaces only, which are bound when they appear and never created. Leave the field
                            out for the whole cluster.
                          items:
                            maxLength: 63
                            pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                            type: string
                          maxItems: 64
                          minItems: 1
                          nullable: true
                          type: array
                        role:
                          description: A ClusterRole on the cluster, such as `view`, `edit` or `admin`.
                          maxLength: 253
                          pattern: ^[A-Za-z0-9]([-A-Za-z0-9.:_]*[A-Za-z0-9])?$
                          type: string
                      required:
                      - name
                      - role
                      type: object
                    maxItems: 64
                    type: array
                  identityProvider:
                    description: The identity provider. Others on the cluster are left in place.
                    nullable: true
                    properties:
                      name:
                        description: The name on the login page, and the end of the redirect URL. OpenShift ties users to it, so keep it.
                        maxLength: 63
                        pattern: ^[A-Za-z0-9]([-A-Za-z0-9._]*[A-Za-z0-9])?$
                        type: string
                      openID:
                        description: The entry to keep in the cluster's OAuth settings. Leave it out where something else keeps the entry, as on ROSA.
                        nullable: true
                        properties:
                          ca:
                            description: PEM certificates by which the cluster verifies the issuer, in place of the system's.
                            maxLength: 65536
                            nullable: true
                            type: string
                          claims:
                            description: Which claims of the ID token say what.
                            nullable: true
                            properties:
                              email:
                                description: The default is `email`.
                                items:
                                  maxLength: 256
                                  minLength: 1
                                  type: string
                                maxItems: 8
                                nullable: true
                                type: array
                              groups:
                                description: The default is `groups`.
                                items:
                                  maxLength: 256
                                  minLength: 1
                                  type: string
                                maxItems: 8
                                nullable: true
                                type: array
                              name:
                                description: The default is `name`.
                                items:
                                  maxLength: 256
                                  minLength: 1
                                  type: string
                                maxItems: 8
                                nullable: true
                                type: array
                              preferredUsername:
                                description: The default is `preferred_username`.
                                items:
                                  maxLength: 256
                                  minLength: 1
                                  type: string
                                maxItems: 8
                                nullable: true
                                type: array
                            type: object
                          clientID:
                            description: The client's ID.
                            maxLength: 512
                            minLength: 1
                            type: string
                          clientSecretRef:
                            description: Where the client's secret is on the hub. It is sent straight to the cluster, and again when it changes.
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
                            description: Scopes to ask for besides `openid`.
                            items:
                              maxLength: 256
                              minLength: 1
                              type: string
                            maxItems: 32
                            type: array
                          issuer:
                            description: "The issuer: an https URL without a query or a fragment."
                            maxLength: 2048
                            pattern: ^https://[^\s/?#@]+(/[^\s?#]*)?$
                            type: string
                        required:
                        - clientID
                        - clientSecretRef
                        - issuer
                        type: object
                    required:
                    - name
                    type: object
                  owner:
                    description: |-
                      The mark by which this object knows what it made on the cluster. The default is `ClusterLogin/<name>`. It
                      cannot be changed.
                    maxLength: 512
                    nullable: true
                    pattern: ^[!-~]+$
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
                  bindings:
                    description: How many bindings this object has on the cluster.
                    format: int64
                    nullable: true
                    type: integer
                  redirectURL:
                    description: The URL to register with the identity provider's client.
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
        title: ClusterLogin
        type: object
    served: true
    storage: true
    subresources:
      status: {}
