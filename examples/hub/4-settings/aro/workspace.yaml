# What the ARO module leaves to the platform: where state is kept, and who Azure takes it to be.
apiVersion: opentofu.upbound.io/v1beta1
kind: ProviderConfig
metadata:
  name: slipway-aro
spec:
  # With the cache on, one cluster's install blocks every other Workspace.
  pluginCache: false
  credentials:
    # JSON with clientId, clientSecret, tenantId and subscriptionId, as provider-family-azure reads it.
    - filename: azure.json
      source: Secret
      secretRef: {namespace: crossplane-system, name: azure-credentials, key: credentials}
    - filename: state-passphrase
      source: Secret
      secretRef: {namespace: crossplane-system, name: state-encryption, key: passphrase}
  configuration: |
    terraform {
      # Off the hub, so that losing the hub loses no cluster. Each cluster's state has a key of its own.
      backend "azurerm" {
        storage_account_name = "exampleslipwaystate"
        container_name       = "slipway"
        key                  = "aro.tfstate"
        use_azuread_auth     = true
        # Not the local below: a backend takes no sensitive value.
        client_id       = jsondecode(file("azure.json")).clientId
        client_secret   = jsondecode(file("azure.json")).clientSecret
        tenant_id       = jsondecode(file("azure.json")).tenantId
        subscription_id = jsondecode(file("azure.json")).subscriptionId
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
      azure_login = jsondecode(sensitive(file("azure.json")))
    }

    provider "azurerm" {
      features {}
      client_id                       = local.azure_login.clientId
      client_secret                   = local.azure_login.clientSecret
      tenant_id                       = local.azure_login.tenantId
      subscription_id                 = local.azure_login.subscriptionId
      resource_provider_registrations = "none"
    }

    provider "azapi" {
      client_id                  = local.azure_login.clientId
      client_secret              = local.azure_login.clientSecret
      tenant_id                  = local.azure_login.tenantId
      subscription_id            = local.azure_login.subscriptionId
      skip_provider_registration = true
    }
