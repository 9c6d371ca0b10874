apiVersion: meta.pkg.crossplane.io/v1
kind: Configuration
metadata:
  name: configuration-slipway-rosa
  annotations:
    meta.crossplane.io/license: Apache-2.0
    meta.crossplane.io/description: Builds Red Hat OpenShift Service on AWS clusters from Rosa claims.
spec:
  crossplane:
    version: ">=v2.3.0-0"
  # Packaging fills in the registry and the version of Slipway's own packages.
  dependsOn:
    - apiVersion: pkg.crossplane.io/v1
      kind: Configuration
      package: registry.example.com/slipway/configuration-slipway-apis
      version: ">=v0.0.0"
    - apiVersion: pkg.crossplane.io/v1
      kind: Function
      package: registry.example.com/slipway/function-slipway
      version: ">=v0.0.0"
    - apiVersion: pkg.crossplane.io/v1
      kind: Provider
      package: registry.example.com/slipway/provider-slipway
      version: ">=v0.0.0"
    - apiVersion: pkg.crossplane.io/v1
      kind: Provider
      package: xpkg.upbound.io/upbound/provider-opentofu
      version: ">=v1.1.10, <v2.0.0"
    - apiVersion: pkg.crossplane.io/v1
      kind: Provider
      package: xpkg.crossplane.io/crossplane-contrib/provider-aws-ec2
      version: ">=v2.6.0, <v3.0.0"
---
# The kinds that the blueprint composes. Crossplane then need not serve the hundreds of others.
apiVersion: apiextensions.crossplane.io/v1alpha1
kind: ManagedResourceActivationPolicy
metadata:
  name: slipway-rosa
spec:
  activate:
    - eips.ec2.aws.upbound.io
    - internetgateways.ec2.aws.upbound.io
    - natgateways.ec2.aws.upbound.io
    - routes.ec2.aws.upbound.io
    - routetableassociations.ec2.aws.upbound.io
    - routetables.ec2.aws.upbound.io
    - securitygroupingressrules.ec2.aws.upbound.io
    - securitygroups.ec2.aws.upbound.io
    - subnets.ec2.aws.upbound.io
    - vpcendpointroutetableassociations.ec2.aws.upbound.io
    - vpcendpoints.ec2.aws.upbound.io
    - vpcendpointsecuritygroupassociations.ec2.aws.upbound.io
    - vpcendpointsubnetassociations.ec2.aws.upbound.io
    - vpcs.ec2.aws.upbound.io
    - workspaces.opentofu.upbound.io
