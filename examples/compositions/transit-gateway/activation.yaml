# The kinds that this Composition adds to those that Slipway's package activates.
apiVersion: apiextensions.crossplane.io/v1alpha1
kind: ManagedResourceActivationPolicy
metadata:
  name: slipway-transit-gateway
spec:
  activate:
    - transitgatewayvpcattachments.ec2.aws.upbound.io
