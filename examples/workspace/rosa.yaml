# What the ROSA module leaves to the platform: where state is kept, and who AWS and Red Hat take it to be.
apiVersion: opentofu.upbound.io/v1beta1
kind: ProviderConfig
metadata:
  name: slipway-rosa
spec:
  # With the cache on, one cluster's install blocks every other Workspace.
  pluginCache: false
  credentials:
    # An AWS credentials file with a [default] profile, as provider-family-aws reads it.
    - filename: aws.ini
      source: Secret
      secretRef: {namespace: crossplane-system, name: aws-credentials, key: credentials}
    # JSON with the clientId and clientSecret of a Red Hat service account.
    - filename: ocm.json
      source: Secret
      secretRef: {namespace: crossplane-system, name: ocm-credentials, key: credentials}
  configuration: |
    # Without a backend, state dies with the provider's pod. It holds the admin password.
    terraform {
      backend "kubernetes" {
        namespace         = "crossplane-system"
        secret_suffix     = "slipway-rosa"
        in_cluster_config = true
      }
    }

    locals {
      ocm_login = jsondecode(sensitive(file("ocm.json")))
    }

    # No region: each Workspace sets AWS_REGION from its claim.
    provider "aws" {
      shared_credentials_files = ["aws.ini"]
    }

    provider "rhcs" {
      client_id     = local.ocm_login.clientId
      client_secret = local.ocm_login.clientSecret
    }
