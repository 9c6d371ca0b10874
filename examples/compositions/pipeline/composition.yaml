# Slipway between two other functions. The first adds a resource group for the team's own Azure services, and the last
# holds the claim back from Ready until that is ready too.
apiVersion: apiextensions.crossplane.io/v1
kind: Composition
metadata:
  name: slipway-aro # the XRD enforces this name
spec:
  compositeTypeRef:
    apiVersion: crossplane.redhat-cop.com/v1alpha1
    kind: xAro
  mode: Pipeline
  pipeline:
    - step: services
      functionRef:
        name: function-go-templating
      input:
        apiVersion: gotemplating.fn.crossplane.io/v1beta1
        kind: GoTemplate
        source: Inline
        inline:
          # The resource's name in the annotation must not be that of one of Slipway's entries.
          template: |
            apiVersion: azure.upbound.io/v1beta1
            kind: ResourceGroup
            metadata:
              name: "{{ .observed.composite.resource.spec.claimRef.namespace }}.{{ .observed.composite.resource.spec.claimRef.name }}.services"
              annotations:
                gotemplating.fn.crossplane.io/composition-resource-name: services-group
            spec:
              deletionPolicy: Orphan # what the team puts in it outlives the cluster
              forProvider:
                location: "{{ .observed.composite.resource.spec.location }}"
            ---
            apiVersion: crossplane.redhat-cop.com/v1alpha1
            kind: xAro
            status:
              custom:
                servicesGroup: "{{ .observed.composite.resource.spec.claimRef.namespace }}.{{ .observed.composite.resource.spec.claimRef.name }}.services"

    - step: slipway
      functionRef:
        name: function-slipway
      input:
        apiVersion: slipway.fn.crossplane.io/v1alpha1
        kind: Input
        blueprint: aro

    # It judges only resources that no earlier step has judged, so never Slipway's.
    - step: readiness
      functionRef:
        name: function-auto-ready
