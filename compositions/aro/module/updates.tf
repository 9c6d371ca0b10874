# azurerm records a new secret even when ARO refuses it, and Azure never gives a secret back.
# So updates are actions, each under a key of its own, which enter the state only when they succeed.
locals {
  update = { properties = { servicePrincipalProfile = { clientId = var.client_id, clientSecret = var.client_secret } } }

  # The function works out the same, to tell whether Azure has the tenant's present secret.
  principal_digest = nonsensitive(substr(sha256("${var.client_id} ${var.client_secret}"), 0, 16))
}

# These two keep the time of the run that first saw any principal, and of the one that first saw the present one.
resource "terraform_data" "first_principal" {
  input      = plantimestamp()
  depends_on = [azurerm_redhat_openshift_cluster.this]
  lifecycle {
    ignore_changes = [input]
  }
}

resource "terraform_data" "latest_principal" {
  triggers_replace = local.principal_digest
  input            = plantimestamp()
  depends_on       = [azurerm_redhat_openshift_cluster.this]
  lifecycle {
    ignore_changes = [input]
  }
}

locals {
  # The times tell a return to the first secret from no change at all. An imported cluster has no known secret.
  has_new_principal = nonsensitive(anytrue([
    terraform_data.first_principal.input != terraform_data.latest_principal.input,
    local.cluster.service_principal[0].client_secret != var.client_secret,
    lower(local.cluster.service_principal[0].client_id) != lower(var.client_id),
  ]))
  principal_updates = toset(local.has_new_principal ? [terraform_data.latest_principal.input] : [])

  # If an earlier revision built the cluster, its state may hold a secret that ARO refused.
  is_principal_known = local.has_new_principal || terraform_data.first_principal.input == terraform_data.first_built.input

  # Any update reissues the one-year kubeconfig once it is 90 days old, so it outlasts the latest by 275 days or more.
  last_update    = try(local.found.systemData.lastModifiedAt, plantimestamp())
  is_renewal_due = local.found_state == "Succeeded" && timecmp(plantimestamp(), timeadd(local.last_update, "${180 * 24}h")) > 0
  # Only an update gives the cause of a failed one, and only an update that succeeds ends the state Failed.
  is_repair_due = local.found_state == "Failed" && local.has_worked
  # The run that brings this module to a running cluster changes nothing in Azure.
  is_new_module  = terraform_data.first_principal.input == plantimestamp()
  is_upkeep_due  = (local.is_renewal_due || local.is_repair_due) && !local.is_new_module
  upkeep_updates = toset(local.is_upkeep_due ? [local.last_update] : [])
}

# Its output is unknown until the update has ended. An output that a plan knows is saved even if the run then fails.
resource "terraform_data" "applied_principal" {
  input      = "${local.is_principal_known ? "" : "unconfirmed "}${local.principal_digest}"
  depends_on = [azapi_resource_action.principal]
}
