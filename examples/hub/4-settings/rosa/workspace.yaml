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
    - filename: state-passphrase
      source: Secret
      secretRef: {namespace: crossplane-system, name: state-encryption, key: passphrase}
  configuration: |
    terraform {
      # Off the hub, so that losing the hub loses no cluster. Each cluster's state has a key of its own.
      backend "s3" {
        bucket                   = "example-slipway-state"
        region                   = "eu-west-1"
        workspace_key_prefix     = "slipway"
        key                      = "rosa.tfstate"
        use_lockfile             = true
        shared_credentials_files = ["aws.ini"]
      }

      # State holds the admin credentials. Without the passphrase it cannot be read: keep a copy off the hub.
      encryption {
        key_provider "pbkdf2" "passphrase" {
          passphrase = trimspace(file("state-passphrase"))
          # The passphrase is random, so the default of 600,000 would add nothing but half the cost of each check.
          iterations = 210000
        }
        method "aes_gcm" "state" {
          keys = key_provider.pbkdf2.passphrase
        }
        state {
          method   = method.aes_gcm.state
          enforced = true
        }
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
