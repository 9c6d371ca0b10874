locals {
  fixed = {
    cluster_name                = var.cluster_name
    location                    = var.location
    resource_group_name         = var.resource_group_name
    managed_resource_group_name = var.managed_resource_group_name
    domain                      = var.domain
    control_plane_subnet_id     = var.control_plane_subnet_id
    worker_subnet_id            = var.worker_subnet_id
    control_plane_vm_size       = var.control_plane_vm_size
    worker_vm_size              = var.worker_vm_size
    worker_count                = var.worker_count
    worker_disk_size_gb         = var.worker_disk_size_gb
    pod_cidr                    = var.pod_cidr
    service_cidr                = var.service_cidr
    api_visibility              = var.api_visibility
    ingress_visibility          = var.ingress_visibility
    outbound_type               = var.outbound_type
    preconfigured_nsg           = var.preconfigured_nsg
    fips                        = var.fips
    encryption_at_host          = var.encryption_at_host
    disk_encryption_set_id      = var.disk_encryption_set_id
  }
}
