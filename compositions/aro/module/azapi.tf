# The calls that azurerm does not offer. The other files decide when each is due.
locals {
  api = "Microsoft.RedHatOpenShift/openShiftClusters@2023-11-22"

  # The cluster as Azure had it before this run, or null.
  found       = data.azapi_resource.found.output
  credentials = data.azapi_resource_action.credentials.sensitive_output
  kubeconfig  = data.azapi_resource_action.kubeconfig.sensitive_output.kubeconfig
}

data "azapi_resource" "found" {
  type                   = local.api
  resource_id            = local.wanted_id
  ignore_not_found       = true
  response_export_values = ["*"]
}

# These two are read on every plan, because ARO reissues the kubeconfig's certificate.
# They fail once a deletion has begun, so the Workspace must destroy with -refresh=false.
data "azapi_resource_action" "credentials" {
  type                             = local.api
  resource_id                      = local.cluster_id
  action                           = "listCredentials"
  sensitive_response_export_values = ["kubeadminUsername", "kubeadminPassword"]
}

data "azapi_resource_action" "kubeconfig" {
  type                             = local.api
  resource_id                      = local.cluster_id
  action                           = "listAdminCredentials"
  sensitive_response_export_values = ["kubeconfig"]
}

resource "azapi_resource_action" "teardown" {
  type             = local.api
  resource_id      = local.wanted_id
  when             = "destroy"
  method           = local.teardown_method
  ignore_not_found = true
  timeouts {
    create = "90m"
  }
  lifecycle {
    # A change of either would replace this, and so run it.
    ignore_changes = [type, resource_id]
  }
}

resource "azapi_resource_action" "failed_install" {
  for_each         = var.importing ? toset([]) : local.failed_installs
  type             = local.api
  resource_id      = local.wanted_id
  method           = "DELETE"
  ignore_not_found = true
  timeouts {
    create = "55m"
  }
  depends_on = [terraform_data.state_saved]
}

resource "azapi_resource_action" "principal" {
  for_each    = var.importing ? toset([]) : local.principal_updates
  type        = local.api
  resource_id = local.cluster_id
  method      = "PATCH"
  body        = local.update
  timeouts {
    create = "60m"
  }
  lifecycle {
    ignore_changes = all
  }
}

resource "azapi_resource_action" "upkeep" {
  for_each    = var.importing ? toset([]) : local.upkeep_updates
  type        = local.api
  resource_id = local.cluster_id
  method      = "PATCH"
  # An update that changes nothing, so that a secret which somebody gave the cluster by hand stays.
  body = { properties = {} }
  timeouts {
    create = "60m"
  }
  # ARO takes one update at a time.
  depends_on = [azapi_resource_action.principal]
  lifecycle {
    ignore_changes = all
  }
}
