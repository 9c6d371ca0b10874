# Generated from crates/api/src/input.rs by `cargo xtask generate`.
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
          module:
            description: A Terraform module for new clusters, in place of the built-in one.
            properties:
              basedOn:
                description: The revision of the built-in module whose variables it declares.
                minimum: 0
                type: integer
              revision:
                description: Counts your changes, from 1. A live Workspace gets a new one when the setting `ownModuleRevision` admits it.
                minimum: 0
                type: integer
              text:
                description: "The whole module, as one file. It is no template: braces stay as they are."
                type: string
            required:
            - text
            - revision
            - basedOn
            type: object
          omit:
            description: Entries or composed keys that are not to be created. What exists already stays.
            items:
              type: string
            type: array
          parameters:
            description: The schema of the claim's `spec.parameters`.
            x-kubernetes-preserve-unknown-fields: true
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
              access:
                description: The limits on each ClusterAccess.
                properties:
                  maxDuration:
                    description: If set, such as to 90d, each ClusterAccess needs an end date that is at most this long after its creation.
                    type: string
                  maxTokenLifetime:
                    description: "The longest that a grant's token may last, from 10m to 24h. Default: 8h."
                    type: string
                  outOfPolicy:
                    description: "What becomes of a live grant that `roles` or `maxDuration` no longer allows. Default: Report, which keeps it."
                    enum:
                    - Report
                    - Revoke
                    type: string
                  roles:
                    properties:
                      clusterWide:
                        description: "The ClusterRoles that may be given on a whole cluster, and so in any namespace. Default: view."
                        items:
                          type: string
                        type: array
                      inNamespaces:
                        description: "The ClusterRoles that may be given in named namespaces, except the cluster's own, such as kube-system and openshift-config. Default: view, edit and admin."
                        items:
                          type: string
                        type: array
                    type: object
                type: object
              addressPool:
                description: Gives a network range to each new cluster whose claim names none.
                properties:
                  prefixLength:
                    description: The size of each cluster's network, from 16 to 24.
                    minimum: 0
                    type: integer
                  ranges:
                    description: Up to 64 IPv4 ranges, none larger than a /8.
                    items:
                      type: string
                    type: array
                required:
                - ranges
                type: object
              aws:
                properties:
                  nativeProviderConfig:
                    description: "The ProviderConfig of provider-slipway whose section aws the native builder uses. Unset: the name in workspaceProviderConfig."
                    type: string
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
                  assertPrincipalType:
                    description: Tells Azure that each new role is for a service principal. Set it only if the platform's right to give roles has a condition on that. Azure then no longer checks that an object id exists.
                    type: boolean
                  nativeProviderConfig:
                    description: "The ProviderConfig of provider-slipway whose section azure the native builder uses. Unset: the name in workspaceProviderConfig."
                    type: string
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
                  routesToPrivateClusters:
                    description: The platform gives the hub a route to each new virtual network, so a claim may be private by default.
                    type: boolean
                  version:
                    description: Required for ARO. The exact OpenShift version of new clusters.
                    type: string
                  workspaceProviderConfig:
                    description: "The Workspace provider's ProviderConfig for ARO: state backend and Azure credentials."
                    type: string
                type: object
              builder:
                description: What builds new clusters. ROSA Classic, and a Composition with its own module, always get a Workspace. A claim with adopt always gets the native builder.
                enum:
                - Workspace
                - Native
                type: string
              custom:
                additionalProperties:
                  x-kubernetes-preserve-unknown-fields: true
                description: Free-form values for blueprints.
                type: object
              defaults:
                properties:
                  aro:
                    additionalProperties:
                      x-kubernetes-preserve-unknown-fields: true
                    description: Values for the fields that a claim of kind Aro leaves out. A cluster keeps the defaults that it began with.
                    type: object
                  rosa:
                    additionalProperties:
                      x-kubernetes-preserve-unknown-fields: true
                    description: Values for the fields that a claim of kind Rosa leaves out. A cluster keeps the defaults that it began with.
                    type: object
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
                  klusterletConfig:
                    description: The hub's KlusterletConfig that gives each cluster's agent a proxy or image mirrors.
                    type: string
                  labels:
                    additionalProperties:
                      type: string
                    description: Labels for the ManagedCluster, besides `cloud` and `vendor`. They win over a claim's.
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
                      caBundle:
                        description: "For an https server with a private CA: that CA's certificates, in PEM."
                        type: string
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
                      knownHosts:
                        description: "For an SSH server: host keys, as `ssh-keyscan` prints them. They replace Argo CD's own list."
                        type: string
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
              limits:
                properties:
                  addressRanges:
                    description: "A cluster's network must lie within one of these IPv4 ranges. Pod and service ranges need not. Unset: anywhere."
                    items:
                      type: string
                    type: array
                  adoptable:
                    description: "The ids of the existing clusters that claims may adopt, and so become admin of. It takes no patterns. Unset: none."
                    items:
                      type: string
                    type: array
                  billingAccounts:
                    description: "The AWS accounts that claims may have billed. Unset: none but the cluster's own."
                    items:
                      type: string
                    type: array
                  domains:
                    description: "The domains that claims may name. Unset: any."
                    items:
                      type: string
                    type: array
                  encryptionKeys:
                    description: "The KMS key ARNs and disk encryption set ids that claims may use. Unset: none."
                    items:
                      type: string
                    type: array
                  existingNetworks:
                    description: "The ids of existing subnets and virtual networks that claims may use. Unset: none."
                    items:
                      type: string
                    type: array
                  fleetLabels:
                    additionalProperties:
                      items:
                        type: string
                      type: array
                    description: "The fleet labels that claims may set, each key with its allowed values. Unset: none."
                    type: object
                  machineSizes:
                    description: "The machine sizes that claims may use, ARO's control plane included. Unset: any."
                    items:
                      type: string
                    type: array
                  maxLifetime:
                    description: "The longest that a cluster may live, such as 30d. A new claim must then have endsAt. Unset: for ever."
                    type: string
                  maxWorkers:
                    description: "The most workers that one cluster may have, with every pool at its largest. Unset: no ceiling."
                    minimum: 0
                    type: integer
                  permissionsBoundaries:
                    description: "The ARNs of the permissions boundaries that claims may name. Unset: none."
                    items:
                      type: string
                    type: array
                  privateOnly:
                    description: Refuses an API server or ingress that can be reached from the internet.
                    type: boolean
                  regions:
                    description: "The AWS and Azure regions that claims may use. Unset: any."
                    items:
                      type: string
                    type: array
                  requiredTags:
                    description: The tag keys that every cluster must have, from its claim or from the settings.
                    items:
                      type: string
                    type: array
                  versions:
                    description: "The versions that claims may ask for. \"4.20\" allows every patch of it. A new claim must then name one. Unset: any."
                    items:
                      type: string
                    type: array
                type: object
              moduleRevision:
                description: The newest Terraform module revision that may replace the module of a live Workspace.
                minimum: 0
                type: integer
              namespace:
                description: The platform's namespace, for records, copied Secrets and Workspace outputs. Tenants must have no rights in it.
                type: string
              ownModuleRevision:
                description: One for each kind, since each Composition counts its own.
                properties:
                  aro:
                    description: The newest revision of the Aro Composition's own module that may replace the module of a live Workspace.
                    minimum: 0
                    type: integer
                  rosa:
                    description: The newest revision of the Rosa Composition's own module that may replace the module of a live Workspace.
                    minimum: 0
                    type: integer
                type: object
              providerConfig:
                description: The ProviderConfig of provider-slipway.
                type: string
              requireProfile:
                description: "Refuses new claims from a namespace that has no profile. Unset: true for clusters once any namespace has one."
                type: boolean
              rollout:
                description: "The order in which clusters are upgraded. Unset: each starts as soon as its maintenance window allows."
                properties:
                  ignoreWindowsFor:
                    description: "Urgent fixes: an upgrade to one of these versions does not wait for a maintenance window."
                    items:
                      type: string
                    type: array
                  maxConcurrent:
                    description: The most upgrades that may be under way at once.
                    minimum: 0
                    type: integer
                  paused:
                    description: Starts no further upgrade. Those under way go on.
                    type: boolean
                  skip:
                    description: Claims that start no upgrade and hold up no other, each as `<namespace>/<aro or rosa>/<name>`.
                    items:
                      type: string
                    type: array
                  soak:
                    description: How long a wave waits after the last upgrade of the waves before it has finished. 0s is no wait.
                    type: string
                  stallAfter:
                    description: An upgrade that has not finished after this long is stalled, and stops those behind it.
                    type: string
                  waves:
                    description: The fleet labels of each wave. A cluster is in the first wave whose labels it has. The rest go last.
                    items:
                      additionalProperties:
                        type: string
                      type: object
                    type: array
                type: object
              routingDomain:
                description: Names the networks that are routed to each other. Private clusters may overlap only if theirs differ. Isolated says that each cluster's network is connected to no other.
                type: string
              signOn:
                description: The OpenID Connect provider for claims that have signOn.
                properties:
                  caBundle:
                    description: PEM certificates to trust for the provider, in place of the public ones.
                    type: string
                  claims:
                    properties:
                      email:
                        description: "The same for the mail address. Default: email."
                        items:
                          type: string
                        type: array
                      groups:
                        description: "The claims that list the user's groups. Default: groups."
                        items:
                          type: string
                        type: array
                      name:
                        description: "The same for the display name. Default: name."
                        items:
                          type: string
                        type: array
                      preferredUsername:
                        description: "The token's claims that may hold the user name; the first with a value counts. Default: preferred_username."
                        items:
                          type: string
                        type: array
                    type: object
                  clientId:
                    description: Required. The id of the client that is registered with the provider.
                    type: string
                  clientSecretRef:
                    description: Required. The client's secret, in a namespace that tenants cannot read.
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
                  extraScopes:
                    description: "Scopes to ask for besides openid. Default: email and profile."
                    items:
                      type: string
                    type: array
                  groups:
                    description: The platform's own groups, which get their roles on every cluster that has sign-on, whatever the limits.
                    items:
                      properties:
                        name:
                          description: The group, as the provider's token names it. Entra ID gives object ids.
                          maxLength: 253
                          minLength: 1
                          type: string
                        namespaces:
                          description: The namespaces in which the role holds. Without them it holds on the whole cluster.
                          items:
                            maxLength: 63
                            pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                            type: string
                          maxItems: 32
                          minItems: 1
                          type: array
                        role:
                          description: A ClusterRole, such as view, edit or admin.
                          maxLength: 128
                          pattern: ^[A-Za-z0-9]([-A-Za-z0-9.:_]*[A-Za-z0-9])?$
                          type: string
                      required:
                      - name
                      - role
                      type: object
                    type: array
                  issuer:
                    description: Required. The provider's issuer URL, exactly as its tokens give it.
                    type: string
                  name:
                    description: "The name on the login page, and the end of the redirect URL. Default: sso. OpenShift keeps it in each user's identity, so a cluster keeps its name for as long as it has sign-on."
                    type: string
                  outOfPolicy:
                    description: "What becomes of a group's binding that `roles` no longer allows. Default: Report, which keeps it."
                    enum:
                    - Report
                    - Revoke
                    type: string
                  roles:
                    properties:
                      clusterWide:
                        description: "The ClusterRoles that may be given on a whole cluster, and so in any namespace. Default: view."
                        items:
                          type: string
                        type: array
                      inNamespaces:
                        description: "The ClusterRoles that may be given in named namespaces, except the cluster's own, such as kube-system and openshift-config. Default: view, edit and admin."
                        items:
                          type: string
                        type: array
                    type: object
                type: object
              tags:
                additionalProperties:
                  type: string
                description: Tags for cloud resources. They win over a claim's. ROSA's cluster and subnets keep those that they were created with.
                type: object
              vault:
                properties:
                  mount:
                    description: The mount of the KV engine.
                    type: string
                  moveFrom:
                    description: "Confirms a move: the clusters whose entries are at this place follow providerConfig, mount and prefix."
                    properties:
                      mount:
                        description: "The old mount. Unset: the same as now."
                        type: string
                      prefix:
                        description: "The old prefix. Unset: the same as now."
                        type: string
                      providerConfig:
                        description: "The ProviderConfig of the old Vault. Unset: the same as now."
                        type: string
                    type: object
                  prefix:
                    description: The path under which each cluster has `<namespace>/<aro or rosa>/<name>`.
                    type: string
                  rotateAfter:
                    description: "Changes each cluster's admin password when it is this old, such as 90d. Unset: only on request."
                    type: string
                type: object
              versions:
                description: The patch level of each minor version, such as [4.20.9, 4.21.3]. A claim that names only a minor version follows it.
                items:
                  type: string
                type: array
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
          status:
            description: A JSON merge patch on the template of the claim's status.
            x-kubernetes-preserve-unknown-fields: true
        type: object
    served: true
    storage: true
