# Generated from src/api/input.rs by `cargo xtask generate`.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: inputs.slipway.fn.crossplane.io
spec:
  group: slipway.fn.crossplane.io
  names:
    categories:
    - crossplane
    kind: Input
    plural: inputs
  scope: Namespaced
  versions:
  - name: v1alpha1
    schema:
      openAPIV3Schema:
        description: What a Composition gives function-slipway.
        properties:
          apiVersion:
            type: string
          blueprint:
            description: The name of a built-in blueprint, or a whole blueprint. Defaults to the built-in of the claim's kind.
            x-kubernetes-preserve-unknown-fields: true
          kind:
            type: string
          metadata:
            type: object
          omit:
            description: Entries or composed keys that are not to be created. What exists already stays.
            items:
              type: string
            type: array
          patches:
            additionalProperties:
              x-kubernetes-preserve-unknown-fields: true
            description: JSON merge patches, by the name of the entry that each changes.
            type: object
          remove:
            description: Entries or composed keys that are to be deleted.
            items:
              type: string
            type: array
          resources:
            description: Further entries.
            items:
              x-kubernetes-preserve-unknown-fields: true
            type: array
          settings:
            description: The first layer of the settings.
            properties:
              aws:
                properties:
                  providerConfig:
                    description: The ProviderConfig of the AWS provider, and so the account of the network.
                    type: string
                  workspaceProviderConfig:
                    description: "The Workspace provider's ProviderConfig for ROSA: state backend, AWS and OCM credentials."
                    type: string
                  zones:
                    additionalProperties:
                      items:
                        type: string
                      type: array
                    description: Zone ids by region, for new claims that name none.
                    type: object
                type: object
              azure:
                properties:
                  principalsAuthorized:
                    description: Clusters' service principals already have their roles, so a claim's Secret needs no `spObjectId`.
                    type: boolean
                  providerConfig:
                    description: The ProviderConfig of the Azure provider, and so the subscription of the network.
                    type: string
                  pullSecretRef:
                    description: A Red Hat pull secret, read until the cluster is built. GitOps on ARO needs one.
                    properties:
                      key:
                        description: The key that holds the value.
                        type: string
                      name:
                        description: The Secret's name.
                        type: string
                      namespace:
                        description: The Secret's namespace.
                        type: string
                    required:
                    - namespace
                    - name
                    - key
                    type: object
                  resourceProviderObjectId:
                    description: Required for ARO. The object id of ARO's resource provider, which differs between Azure tenants.
                    type: string
                  version:
                    description: Required for ARO. The exact OpenShift version of new clusters.
                    type: string
                  workspaceProviderConfig:
                    description: "The Workspace provider's ProviderConfig for ARO: state backend and Azure credentials."
                    type: string
                type: object
              custom:
                additionalProperties:
                  x-kubernetes-preserve-unknown-fields: true
                description: Free-form values for blueprints.
                type: object
              fleet:
                properties:
                  addons:
                    properties:
                      applicationManager:
                        description: Enables ACM's application add-on.
                        type: boolean
                      certPolicyController:
                        description: Enables ACM's certificate policy add-on.
                        type: boolean
                      policyController:
                        description: Enables ACM's policy add-on.
                        type: boolean
                      searchCollector:
                        description: Enables ACM's search add-on.
                        type: boolean
                    type: object
                  clusterSet:
                    description: The ManagedClusterSet that clusters join.
                    type: string
                  labels:
                    additionalProperties:
                      type: string
                    description: Labels for the ManagedCluster, besides `cloud` and `vendor`.
                    type: object
                type: object
              gitops:
                properties:
                  operator:
                    properties:
                      catalogSource:
                        description: The catalog that offers the operator.
                        type: string
                      catalogSourceNamespace:
                        description: That catalog's namespace.
                        type: string
                      channel:
                        description: The channel of the OpenShift GitOps operator.
                        type: string
                    type: object
                  repository:
                    properties:
                      credentialsSecretRef:
                        description: "For a private repository: a Secret with the keys of an Argo CD repository Secret."
                        properties:
                          name:
                            description: The Secret's name.
                            type: string
                          namespace:
                            description: The Secret's namespace.
                            type: string
                        required:
                        - namespace
                        - name
                        type: object
                      path:
                        description: The folder that holds `<namespace>/<aro or rosa>/<name>`.
                        type: string
                      revision:
                        description: A branch, tag or commit.
                        type: string
                      url:
                        description: The Git repository. Without one the GitOps stage is skipped.
                        type: string
                    type: object
                type: object
              installation:
                description: "Required. Tells this hub's clusters from another's: it is part of every name and owner mark."
                type: string
              moduleRevision:
                description: The newest Terraform module revision that may replace the module of a live Workspace.
                minimum: 0
                type: integer
              namespace:
                description: The platform's namespace, for records, copied Secrets and Workspace outputs. Tenants must have no rights in it.
                type: string
              providerConfig:
                description: The ProviderConfig of provider-slipway.
                type: string
              tags:
                additionalProperties:
                  type: string
                description: Tags for cloud resources. ROSA's cluster and subnets keep those that they were created with.
                type: object
              vault:
                properties:
                  mount:
                    description: The mount of the KV engine.
                    type: string
                  prefix:
                    description: The path under which each cluster has `<namespace>/<aro or rosa>/<name>`.
                    type: string
                type: object
              workspace:
                properties:
                  provider:
                    description: "Which Crossplane provider runs the module: provider-opentofu or provider-terraform."
                    enum:
                    - OpenTofu
                    - Terraform
                    type: string
                type: object
            type: object
        type: object
    served: true
    storage: true
