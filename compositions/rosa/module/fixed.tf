locals {
  fixed = {
    cluster_name         = var.cluster_name
    domain_prefix        = var.domain_prefix
    role_prefix          = var.role_prefix
    region               = var.region
    machine_cidr         = var.machine_cidr
    service_cidr         = var.service_cidr
    pod_cidr             = var.pod_cidr
    host_prefix          = var.host_prefix
    private_subnet_ids   = var.private_subnet_ids
    public_subnet_ids    = var.public_subnet_ids
    availability_zones   = var.availability_zones
    replicas             = var.replicas
    compute_machine_type = var.compute_machine_type
    classic              = var.classic
    private              = var.private
    private_ingress      = var.private_ingress
    zero_egress          = var.zero_egress
    fips                 = var.fips
    etcd_encryption      = var.etcd_encryption
    require_imds_v2      = var.require_imds_v2
    kms_key_arn          = var.kms_key_arn
    etcd_kms_key_arn     = var.etcd_kms_key_arn
    worker_disk_size     = var.worker_disk_size
    aws_account_id       = local.account_id
  }
}
