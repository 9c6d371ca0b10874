# A state that has this cluster without an index is moved to [0] by Terraform itself.
# slipway: untaint rhcs_cluster_rosa_hcp.this
# slipway: cluster rhcs_cluster_rosa_hcp.this
resource "rhcs_cluster_rosa_hcp" "this" {
  count = var.classic ? 0 : 1

  name           = var.cluster_name
  domain_prefix  = var.domain_prefix
  cloud_region   = var.region
  aws_account_id = local.account_id
  properties     = merge(local.properties, var.zero_egress ? { zero_egress = "true" } : {})
  tags           = var.tags

  version                      = local.version
  channel                      = var.channel
  upgrade_acknowledgements_for = var.acknowledged_upgrade
  proxy                        = local.hosted_proxy
  aws_billing_account_id       = var.billing_account != null || data.aws_partition.current.partition == "aws-us-gov" ? var.billing_account : local.account_id

  private              = var.private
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
  etcd_kms_key_arn         = var.etcd_kms_key_arn
  ec2_metadata_http_tokens = local.metadata_tokens

  create_admin_user = true
  admin_credentials = local.wanted_admin

  sts = {
    role_arn             = aws_iam_role.account["installer"].arn
    support_role_arn     = aws_iam_role.account["support"].arn
    instance_iam_roles   = { worker_role_arn = aws_iam_role.account["instance_worker"].arn }
    operator_role_prefix = var.role_prefix
    oidc_config_id       = rhcs_rosa_oidc_config.this.id
  }

  # A wait that fails here would taint the cluster.
  wait_for_create_complete = false
  # A week, in minutes: on a timeout rhcs reports success, and the roles would go mid-uninstall.
  destroy_timeout = 10080

  depends_on = [terraform_data.roles_ready, terraform_data.subnets_fit, terraform_data.save_due]
  lifecycle {
    # A tainted cluster survives: its successor must come first, and the name is taken.
    create_before_destroy = true
    # rhcs fails the apply for a change of these, and quotes both passwords if it is that one.
    ignore_changes = [
      name, domain_prefix, cloud_region, aws_account_id, properties, tags, private, aws_subnet_ids, availability_zones,
      machine_cidr, service_cidr, pod_cidr, host_prefix, replicas, compute_machine_type, worker_disk_size, fips, kms_key_arn,
      etcd_encryption, etcd_kms_key_arn, ec2_metadata_http_tokens, create_admin_user, admin_credentials, sts,
      wait_for_create_complete,
      # Never set here. What someone set with the rosa CLI is not undone.
      audit_log_arn, auto_node, aws_additional_allowed_principals, registry_config,
    ]
  }
}

locals {
  # Without egress ROSA adds AWS's domains to no_proxy. rhcs takes them out and keeps "", which it must have planned.
  has_proxy_url = try(var.proxy.http_proxy != null || var.proxy.https_proxy != null, false)
  hosted_proxy  = var.zero_egress && local.has_proxy_url ? merge(var.proxy, { no_proxy = try(coalesce(var.proxy.no_proxy), "") }) : var.proxy
}

# A private API does not make a hosted cluster's routes private.
# slipway: forget rhcs_hcp_default_ingress.private
resource "rhcs_hcp_default_ingress" "private" {
  count            = var.private_ingress && !var.classic ? 1 : 0
  cluster          = rhcs_cluster_wait.ready.cluster
  listening_method = "internal"
}
