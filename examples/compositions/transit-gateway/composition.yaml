# Attaches the VPC of a ROSA cluster to a transit gateway before the install, and opens its private API to the hub after it.
# A claim asks for that with a parameter; others get the built-in blueprint. ../README.md says what the hub must have.
apiVersion: apiextensions.crossplane.io/v1
kind: Composition
metadata:
  name: slipway-rosa # the XRD enforces this name
spec:
  compositeTypeRef:
    apiVersion: crossplane.redhat-cop.com/v1alpha1
    kind: xRosa
  mode: Pipeline
  pipeline:
    - step: slipway
      functionRef:
        name: function-slipway
      input:
        apiVersion: slipway.fn.crossplane.io/v1alpha1
        kind: Input
        blueprint: rosa
        settings:
          # A claim's range becomes a route in the hub. This keeps it off the hub's own, and off the default, which all
          # claims share. Give each team a part of it in its profile.
          limits:
            addressRanges: [10.33.0.0/16]
          custom:
            hub:
              transitGatewayId: tgw-0123456789abcdef0
              region: us-east-2
              vpcId: vpc-0123456789abcdef0
              vpcRouteTableId: rtb-0123456789abcdef0 # of the subnets that the hub's nodes are in
              cidr: 10.100.0.0/16
        parameters:
          properties:
            transitGateway:
              type: boolean
              immutable: true # the hub would lose the cluster with the attachment
              description: Attaches the cluster's VPC to the company's transit gateway.
        resources:
          # The Workspace waits for the whole Network stage, and holds it until the cluster is gone.
          - name: gateway-attachment
            stage: Network
            when: &is-attached and claim.spec.parameters.transitGateway layout.zones # an existing network has no zones
            irreplaceable: true # only this object knows the attachment's id
            template:
              apiVersion: ec2.aws.upbound.io/v1beta1
              kind: TransitGatewayVPCAttachment
              spec:
                providerConfigRef: {name: "{{settings.aws.providerConfig}}"}
                forProvider:
                  region: "{{layout.region}}"
                  transitGatewayId: "{{settings.custom.hub.transitGatewayId}}"
                  vpcId: "{{resources.vpc.status.atProvider.id}}"
                  subnetIds: "{{resources.private-subnet.[*].status.atProvider.id}}"
                  tags: "{{layout.tags}}"

          - name: route-to-hub
            stage: Network
            when: *is-attached
            forEach: layout.zones
            after: [gateway-attachment] # AWS refuses a route to a gateway that the VPC is not attached to
            template:
              apiVersion: ec2.aws.upbound.io/v1beta2
              kind: Route
              spec:
                providerConfigRef: {name: "{{settings.aws.providerConfig}}"}
                forProvider:
                  region: "{{layout.region}}"
                  routeTableId: "{{resources.private-route-table.[item.key].status.atProvider.id}}"
                  destinationCidrBlock: "{{settings.custom.hub.cidr}}"
                  transitGatewayId: "{{settings.custom.hub.transitGatewayId}}"

          - name: route-from-hub
            stage: Network
            when: *is-attached
            after: [gateway-attachment]
            template:
              apiVersion: ec2.aws.upbound.io/v1beta2
              kind: Route
              spec:
                providerConfigRef: {name: "{{settings.aws.providerConfig}}"}
                forProvider:
                  region: "{{settings.custom.hub.region}}"
                  routeTableId: "{{settings.custom.hub.vpcRouteTableId}}"
                  destinationCidrBlock: "{{layout.machineCidr}}"
                  transitGatewayId: "{{settings.custom.hub.transitGatewayId}}"

          # ROSA itself makes the API's endpoint and the private zone, and only a lookup can find them: hence a Workspace.
          - name: hub-access
            stage: Fleet
            when: *is-attached
            before: [registration]
            holds: true # its lookups fail once the cluster is gone, so it must go first
            template:
              apiVersion: "{{layout.workspaceApiVersion}}"
              kind: Workspace
              metadata:
                annotations: {crossplane.io/external-name: "{{identity.name}}-hub-access"}
              spec:
                providerConfigRef: {name: "{{settings.aws.workspaceProviderConfig}}"}
                forProvider:
                  source: Inline
                  env:
                    - {name: AWS_REGION, value: "{{layout.region}}"}
                  varmap:
                    cluster_id: "{{resources.workspace.status.atProvider.outputs.clusterID}}"
                    api_url: "{{resources.workspace.status.atProvider.outputs.apiURL}}"
                    vpc_id: "{{resources.vpc.status.atProvider.id}}"
                    hub_cidr: "{{settings.custom.hub.cidr}}"
                    hub_vpc_id: "{{settings.custom.hub.vpcId}}"
                    hub_region: "{{settings.custom.hub.region}}"
                    tags: "{{layout.tags}}"
                  module: |
                    terraform {
                      required_providers {
                        aws = { source = "hashicorp/aws", version = "~> 6.44" }
                        # Unused, but the ProviderConfig configures it.
                        rhcs = { source = "terraform-redhat/rhcs", version = "~> 1.7.7" }
                      }
                    }

                    variable "cluster_id" { type = string }
                    variable "api_url" { type = string }
                    variable "vpc_id" { type = string }
                    variable "hub_cidr" { type = string }
                    variable "hub_vpc_id" { type = string }
                    variable "hub_region" { type = string }
                    variable "tags" { type = map(string) }

                    locals {
                      # A hosted control plane listens on 443.
                      classic = length(regexall(":6443/?$", var.api_url)) > 0
                    }

                    # Hosted: public DNS gives the private addresses, but the API's endpoint admits only its own VPC.
                    data "aws_vpc_endpoint" "api" {
                      count  = local.classic ? 0 : 1
                      vpc_id = var.vpc_id
                      tags   = { "api.openshift.com/id" = var.cluster_id }
                    }

                    resource "aws_security_group" "hub" {
                      count       = local.classic ? 0 : 1
                      name_prefix = "hub-access-"
                      vpc_id      = var.vpc_id
                      tags        = var.tags
                      ingress {
                        protocol    = "tcp"
                        from_port   = 443
                        to_port     = 443
                        cidr_blocks = [var.hub_cidr]
                      }
                    }

                    resource "aws_vpc_endpoint_security_group_association" "hub" {
                      count             = local.classic ? 0 : 1
                      vpc_endpoint_id   = data.aws_vpc_endpoint.api[0].id
                      security_group_id = aws_security_group.hub[0].id
                    }

                    # Classic: the names of the API and the login page are in a private zone of the cluster's VPC.
                    data "aws_route53_zone" "cluster" {
                      count        = local.classic ? 1 : 0
                      name         = regex("^https://api\\.([^:/]+)", var.api_url)[0]
                      private_zone = true
                    }

                    resource "aws_route53_zone_association" "hub" {
                      count      = local.classic ? 1 : 0
                      zone_id    = data.aws_route53_zone.cluster[0].zone_id
                      vpc_id     = var.hub_vpc_id
                      vpc_region = var.hub_region
                    }
