# azurerm records a cluster only when its install succeeds. One that fails or is interrupted stays in Azure alone.
# This file finds such a cluster, so a first run that was killed may simply run again.
# slipway: resume
data "azurerm_client_config" "current" {}

locals {
  wanted_id = join("/", [
    "/subscriptions", data.azurerm_client_config.current.subscription_id, "resourceGroups", var.resource_group_name,
    "providers/Microsoft.RedHatOpenShift/openShiftClusters", var.cluster_name,
  ])
  found_state = try(local.found.properties.provisioningState, "Absent")
  is_ours     = try(local.found.tags["slipway-owner"] == var.tags["slipway-owner"], false)

  # A cluster that has worked can be Failed too, by an update. Every update moves lastModifiedAt.
  is_unmodified     = try(timecmp(local.found.systemData.createdAt, local.found.systemData.lastModifiedAt) == 0, false)
  is_failed_install = local.found_state == "Failed" && local.is_unmodified
  has_worked        = !contains(["Absent", "Creating", "Deleting"], local.found_state) && !local.is_failed_install

  # ARO accepts nothing but a delete for such a cluster, so it goes before the next attempt.
  is_retry        = var.first_build && local.is_ours && local.is_failed_install
  failed_installs = toset(local.is_retry ? [local.found.systemData.createdAt] : [])
  # A teardown deletes a cluster that azurerm may not have recorded. After the build, this is only a read.
  teardown_method = local.found == null || (local.is_ours && (var.first_build || !local.has_worked)) ? "DELETE" : "GET"

  # A stored time equals this plan's only in the run that stores it. So this is true until the state has the cluster.
  is_new_to_state = terraform_data.first_built.input == plantimestamp()
}

# State is saved only when a resource finishes 20 seconds or more after the last save.
# This saves the teardown before there is a cluster, in case the run is killed.
resource "terraform_data" "state_saved" {
  triggers_replace = local.teardown_method
  depends_on       = [azapi_resource_action.teardown]
  provisioner "local-exec" {
    command    = "sleep ${local.teardown_method == "DELETE" ? var.pause_seconds : 0}"
    on_failure = continue
  }
}

locals {
  cluster = azurerm_redhat_openshift_cluster.this
  built_with = {
    domain                  = local.cluster.cluster_profile[0].domain
    fips                    = local.cluster.cluster_profile[0].fips_enabled
    pod_cidr                = local.cluster.network_profile[0].pod_cidr
    service_cidr            = local.cluster.network_profile[0].service_cidr
    preconfigured_nsg       = local.cluster.network_profile[0].preconfigured_network_security_group_enabled
    control_plane_subnet_id = local.cluster.main_profile[0].subnet_id
    control_plane_vm_size   = local.cluster.main_profile[0].vm_size
    encryption_at_host      = local.cluster.main_profile[0].encryption_at_host_enabled
    disk_encryption_set_id  = local.cluster.main_profile[0].disk_encryption_set_id
    worker_subnet_id        = local.cluster.worker_profile[0].subnet_id
    worker_vm_size          = local.cluster.worker_profile[0].vm_size
    worker_count            = local.cluster.worker_profile[0].node_count
    worker_disk_size_gb     = local.cluster.worker_profile[0].disk_size_gb
    api_visibility          = local.cluster.api_server_profile[0].visibility
    ingress_visibility      = local.default_ingress.visibility
  }
  # Azure changes the case of ids, and azurerm has "" for null.
  differences = [
    for name, value in local.built_with :
    "${name} is fixed once the cluster exists: it was ${jsonencode(value)} and is now ${jsonencode(local.fixed[name])}."
    if lower(try(coalesce(value), "")) != lower(try(coalesce(local.fixed[name]), ""))
  ]
}

resource "terraform_data" "recovery_is_safe" {
  lifecycle {
    precondition {
      condition     = local.is_new_to_state || !local.is_failed_install
      error_message = "Azure has begun to delete this cluster and failed. It is left as it is."
    }
    # The teardown keeps the first id that it is given, so that must not be one in a wrong subscription.
    precondition {
      condition     = !var.first_build || startswith(lower(var.worker_subnet_id), lower("/subscriptions/${data.azurerm_client_config.current.subscription_id}/"))
      error_message = "The subnets are in another subscription than the one that the ProviderConfig names."
    }
    # An interrupted install may have had other values than this run has.
    precondition {
      condition     = local.is_new_to_state && local.has_worked ? length(local.differences) == 0 : true
      error_message = join(" ", concat(local.differences, ["Change it back, or create another cluster."]))
    }
  }
}
