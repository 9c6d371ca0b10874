resource "azurerm_redhat_openshift_cluster" "this" {
  name                = var.cluster_name
  location            = var.location
  resource_group_name = var.resource_group_name
  tags                = var.tags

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

  lifecycle {
    # A tainted cluster survives: its successor must come first, and the name is taken.
    create_before_destroy = true
    # azurerm replaces the cluster when any of these differs, even after an upgrade from inside it.
    ignore_changes = [
      name, location, resource_group_name, cluster_profile, network_profile,
      main_profile, worker_profile, api_server_profile, ingress_profile,
    ]
  }
}

locals {
  cluster_id = azurerm_redhat_openshift_cluster.this.id
}
