# slipway: untaint azurerm_redhat_openshift_cluster.this
resource "azurerm_redhat_openshift_cluster" "this" {
  name                = var.cluster_name
  location            = var.location
  resource_group_name = var.resource_group_name
  tags                = merge(local.others_tags, var.tags)

  cluster_profile {
    domain                      = var.domain
    version                     = var.openshift_version
    managed_resource_group_name = var.managed_resource_group_name
    pull_secret                 = trimspace(var.pull_secret) == "" ? null : var.pull_secret
    fips_enabled                = var.fips
  }
  network_profile {
    pod_cidr                                     = var.pod_cidr
    service_cidr                                 = var.service_cidr
    outbound_type                                = var.outbound_type
    preconfigured_network_security_group_enabled = var.preconfigured_nsg
  }
  main_profile {
    subnet_id                  = var.control_plane_subnet_id
    vm_size                    = var.control_plane_vm_size
    encryption_at_host_enabled = var.encryption_at_host
    disk_encryption_set_id     = var.disk_encryption_set_id
  }
  worker_profile {
    subnet_id                  = var.worker_subnet_id
    vm_size                    = var.worker_vm_size
    node_count                 = var.worker_count
    disk_size_gb               = var.worker_disk_size_gb
    encryption_at_host_enabled = var.encryption_at_host
    disk_encryption_set_id     = var.disk_encryption_set_id
  }
  api_server_profile {
    visibility = var.api_visibility
  }
  ingress_profile {
    visibility = var.ingress_visibility
  }
  service_principal {
    client_id     = var.client_id
    client_secret = var.client_secret
  }

  depends_on = [terraform_data.state_saved, azapi_resource_action.failed_install]
  lifecycle {
    # A tainted cluster survives: its successor must come first, and the name is taken.
    create_before_destroy = true
    # azurerm replaces the cluster when any of these differs, even after an upgrade from inside it.
    ignore_changes = [
      name, location, resource_group_name, cluster_profile, network_profile,
      main_profile, worker_profile, api_server_profile, ingress_profile,
      # updates.tf sends this.
      service_principal,
    ]
    # The id is unknown in a first plan, which lets the teardown be saved before this stops the run.
    precondition {
      condition     = terraform_data.state_saved.id == "" || !contains(["Creating", "Deleting"], local.found_state)
      error_message = "Azure is still ${local.found_state == "Creating" ? "installing" : "deleting"} the cluster."
    }
  }
}

locals {
  cluster_id = azurerm_redhat_openshift_cluster.this.id

  # Every change of tags is a whole update of the cluster, so those that Azure Policy or a person adds must stay.
  our_tag_keys = [for key in concat(keys(var.tags), var.dropped_tags) : lower(key)]
  others_tags  = { for key, value in try(merge(local.found.tags), {}) : key => value if !contains(local.our_tag_keys, lower(key)) }

  # ARO lists every IngressController of the cluster, sorted by name.
  ingresses       = azurerm_redhat_openshift_cluster.this.ingress_profile
  default_ingress = concat([for ingress in local.ingresses : ingress if ingress.name == "default"], local.ingresses)[0]
}
