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
  configuration: |
    # Without a backend, state dies with the provider's pod. It holds admin credentials.
    terraform {
      backend "kubernetes" {
        namespace         = "crossplane-system"
        secret_suffix     = "slipway-aro"
        in_cluster_config = true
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
