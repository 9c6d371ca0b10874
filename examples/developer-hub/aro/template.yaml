# Generated from the claim's schema by `cargo xtask generate`. docs/guides/reviewing.md says what to change.
apiVersion: scaffolder.backstage.io/v1beta3
kind: Template
metadata:
  description: An Azure Red Hat OpenShift cluster, with its admin credentials in Vault, joined to the fleet and running GitOps.
  name: slipway-aro
  tags:
  - openshift
  - aro
  title: OpenShift cluster (ARO)
spec:
  output:
    links:
    - title: Pull request
      url: ${{ steps.request.output.remoteUrl }}
  owner: group:default/platform
  parameters:
  - properties:
      apiServer:
        default: Public
        description: Whether the API server can be reached from the internet. Choose Private only if the platform connects the cluster's network to the hub. Otherwise the cluster never becomes ready.
        enum:
        - Public
        - Private
        title: API server
        type: string
      name:
        description: The claim's name. It cannot change later.
        maxLength: 58
        pattern: ^[a-z0-9]+(-[a-z0-9]+)*$
        title: Name
        type: string
      namespace:
        description: Your team's namespace on the hub.
        maxLength: 63
        pattern: ^[a-z0-9]+(-[a-z0-9]+)*$
        title: Namespace
        type: string
      owner:
        description: The group that owns the cluster in the catalog.
        title: Owner
        type: string
        "ui:field": OwnerPicker
        "ui:options":
          catalogFilter:
            kind: Group
      principal:
        description: Only the name. Create the Secret in the namespace, with the key principal.json.
        maxLength: 253
        pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
        title: Name of the service principal's Secret
        type: string
      region:
        description: The Azure region, such as eastus.
        maxLength: 40
        pattern: ^[a-z][a-z0-9]*$
        title: Region
        type: string
      routes:
        default: Private
        description: Whether the console and all applications can be reached from the internet.
        enum:
        - Public
        - Private
        title: Console and routes
        type: string
    required:
    - name
    - namespace
    - owner
    - region
    - apiServer
    - routes
    - principal
    title: Cluster
    "ui:order":
    - name
    - namespace
    - owner
    - region
    - apiServer
    - routes
    - principal
  steps:
  - action: fetch:template
    id: claims
    input:
      targetPath: claims/${{ parameters.namespace }}/${{ parameters.name }}-aro
      templateFileExtension: true
      url: ./claims
      values:
        apiServer: ${{ parameters.apiServer }}
        name: ${{ parameters.name }}
        namespace: ${{ parameters.namespace }}
        owner: ${{ parameters.owner }}
        principal: ${{ parameters.principal }}
        region: ${{ parameters.region }}
        routes: ${{ parameters.routes }}
    name: Write the claim
  - action: fetch:template
    id: catalog
    input:
      targetPath: catalog/${{ parameters.namespace }}/${{ parameters.name }}-aro
      templateFileExtension: true
      url: ./catalog
      values:
        apiServer: ${{ parameters.apiServer }}
        name: ${{ parameters.name }}
        namespace: ${{ parameters.namespace }}
        owner: ${{ parameters.owner }}
        principal: ${{ parameters.principal }}
        region: ${{ parameters.region }}
        routes: ${{ parameters.routes }}
    name: Write the catalog entry
  - action: publish:github:pull-request
    id: request
    input:
      branchName: slipway/${{ parameters.namespace }}/${{ parameters.name }}-aro
      description: Merging this builds a cluster, which costs money until its claim is deleted.
      repoUrl: github.com?owner=example&repo=clusters
      title: Claim the ARO cluster ${{ parameters.namespace }}/${{ parameters.name }}
    name: Open a pull request
  type: kubernetes-cluster
