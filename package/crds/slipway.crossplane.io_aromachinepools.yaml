# Generated from crates/api/src/provider by `cargo xtask generate`.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: aromachinepools.slipway.crossplane.io
spec:
  group: slipway.crossplane.io
  names:
    categories:
    - crossplane
    - managed
    - slipway
    kind: AroMachinePools
    plural: aromachinepools
    singular: aromachinepools
  scope: Cluster
  versions:
  - additionalPrinterColumns:
    - jsonPath: .status.conditions[?(@.type=='Synced')].status
      name: SYNCED
      type: string
    - jsonPath: .status.conditions[?(@.type=='Ready')].status
      name: READY
      type: string
    - jsonPath: .status.atProvider.readyWorkers
      name: WORKERS
      type: integer
    - jsonPath: .status.atProvider.failure.reason
      name: FAILURE
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: AGE
      type: date
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: An AroMachinePools keeps an ARO cluster's machine pools and the number of its first workers. Deleting it changes nothing.
        properties:
          spec:
            description: The cluster, and the workers that it is to have.
            properties:
              deletionPolicy:
                default: Delete
                description: Whether deleting this object deletes what it stands for (Delete) or leaves it in place (Orphan).
                enum:
                - Delete
                - Orphan
                type: string
              forProvider:
                description: The cluster, and the workers that it is to have.
                properties:
                  cluster:
                    description: The cluster whose workers these are.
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
                  machinePools:
                    additionalProperties:
                      description: One pool. An edit of anything but its size in nodes reaches only the machines that are made after it.
                      properties:
                        autoscaling:
                          description: Lets the number of nodes follow demand.
                          nullable: true
                          properties:
                            max:
                              description: The most nodes in all.
                              format: uint32
                              maximum: 250.0
                              minimum: 1.0
                              type: integer
                            min:
                              description: The fewest nodes in all, which may be 0.
                              format: uint32
                              maximum: 250.0
                              minimum: 0.0
                              type: integer
                          required:
                          - max
                          - min
                          type: object
                        count:
                          description: How many nodes in all. A pool needs this or autoscaling.
                          format: uint32
                          maximum: 250.0
                          minimum: 0.0
                          nullable: true
                          type: integer
                        diskSizeGiB:
                          description: Each node's disk in GiB.
                          format: uint32
                          maximum: 4095.0
                          minimum: 128.0
                          type: integer
                        labels:
                          additionalProperties:
                            type: string
                          description: Labels for the nodes.
                          type: object
                        machineSize:
                          description: The virtual machine size.
                          maxLength: 64
                          pattern: ^[A-Za-z0-9_-]+$
                          type: string
                        spot:
                          description: Whether the machines are spot machines, which Azure may take away at any time.
                          nullable: true
                          type: boolean
                        taints:
                          description: Taints for the nodes.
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
                        zone:
                          description: Keeps the pool in this availability zone. By default it is spread over the zones of the cluster's workers.
                          nullable: true
                          pattern: ^[1-9]$
                          type: string
                      required:
                      - diskSizeGiB
                      - machineSize
                      type: object
                    description: The pools, by name. Removing one deletes its machines.
                    type: object
                  maxWorkers:
                    description: |-
                      The most workers that the cluster may be grown to, with those of all other MachineSets. The default is 59, which
                      is what one outbound address carries.
                    format: uint32
                    maximum: 250.0
                    minimum: 3.0
                    nullable: true
                    type: integer
                  owner:
                    description: |-
                      The mark by which this object knows what it made on the cluster. The default is `AroMachinePools/<name>`. It
                      cannot be changed.
                    maxLength: 512
                    nullable: true
                    pattern: ^[!-~]+$
                    type: string
                  tags:
                    additionalProperties:
                      type: string
                    description: Azure tags for the pools' machines. An edit reaches only the machines that are made after it.
                    type: object
                  workerCount:
                    description: How many machines the installer's worker MachineSets have in all. Without it, they are left alone.
                    format: uint32
                    maximum: 250.0
                    minimum: 3.0
                    nullable: true
                    type: integer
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
                  readyWorkers:
                    description: How many of those are ready.
                    format: uint32
                    minimum: 0.0
                    nullable: true
                    type: integer
                  workers:
                    description: How many workers all MachineSets of the cluster ask for.
                    format: uint32
                    minimum: 0.0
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
        title: AroMachinePools
        type: object
    served: true
    storage: true
    subresources:
      status: {}
