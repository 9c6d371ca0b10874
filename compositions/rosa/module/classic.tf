# hosted.tf gives the reasons for what the two have in common.
# slipway: untaint rhcs_cluster_rosa_classic.this
# slipway: cluster rhcs_cluster_rosa_classic.this
resource "rhcs_cluster_rosa_classic" "this" {
  count = var.classic ? 1 : 0

  name           = var.cluster_name
  domain_prefix  = var.domain_prefix
  cloud_region   = var.region
  aws_account_id = local.account_id
  properties     = local.properties
  tags           = var.tags

  version                      = local.version
  channel                      = var.channel
  upgrade_acknowledgements_for = var.acknowledged_upgrade
  proxy                        = var.proxy

  private              = var.private
  aws_private_link     = var.private
  multi_az             = length(var.private_subnet_ids) > 1
  aws_subnet_ids       = local.subnet_ids
  availability_zones   = local.zones
  machine_cidr         = var.machine_cidr
  service_cidr         = var.service_cidr
  pod_cidr             = var.pod_cidr
  host_prefix          = var.host_prefix
  replicas             = var.replicas
  compute_machine_type = var.compute_machine_type
  worker_disk_size     = var.worker_disk_size

  fips                     = var.fips ? true : null
  kms_key_arn              = var.kms_key_arn
  etcd_encryption          = var.etcd_encryption
  ec2_metadata_http_tokens = local.metadata_tokens

  create_admin_user = true
  admin_credentials = local.wanted_admin

  sts = {
    role_arn         = aws_iam_role.account["installer"].arn
    support_role_arn = aws_iam_role.account["support"].arn
    instance_iam_roles = {
      master_role_arn = aws_iam_role.account["instance_controlplane"].arn
      worker_role_arn = aws_iam_role.account["instance_worker"].arn
    }
    operator_role_prefix = var.role_prefix
    oidc_config_id       = rhcs_rosa_oidc_config.this.id
  }

  wait_for_create_complete = false
  destroy_timeout          = 10080

  depends_on = [terraform_data.roles_ready, terraform_data.subnets_fit, terraform_data.save_due]
  lifecycle {
    create_before_destroy = true
    ignore_changes = [
      name, domain_prefix, cloud_region, aws_account_id, properties, tags, private, aws_private_link, multi_az, aws_subnet_ids,
      availability_zones, machine_cidr, service_cidr, pod_cidr, host_prefix, replicas, compute_machine_type, worker_disk_size,
      fips, kms_key_arn, etcd_encryption, ec2_metadata_http_tokens, create_admin_user, admin_credentials, sts,
      wait_for_create_complete, destroy_timeout, disable_workload_monitoring,
    ]
  }
}
