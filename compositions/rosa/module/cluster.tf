resource "rhcs_cluster_rosa_hcp" "this" {
  name                   = var.cluster_name
  domain_prefix          = var.domain_prefix
  cloud_region           = var.region
  version                = var.openshift_version
  aws_account_id         = local.account_id
  aws_billing_account_id = data.aws_partition.current.partition == "aws-us-gov" ? null : local.account_id
  properties             = { rosa_creator_arn = data.aws_caller_identity.current.arn }
  tags                   = var.tags

  private              = false
  aws_subnet_ids       = concat(var.private_subnet_ids, var.public_subnet_ids)
  availability_zones   = var.availability_zones
  machine_cidr         = var.machine_cidr
  service_cidr         = var.service_cidr
  pod_cidr             = var.pod_cidr
  host_prefix          = var.host_prefix
  replicas             = var.replicas
  compute_machine_type = var.compute_machine_type

  create_admin_user = true
  admin_credentials = var.admin_password == "" ? null : { username = var.admin_username, password = var.admin_password }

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

  depends_on = [terraform_data.roles_ready]
  lifecycle {
    # A tainted cluster survives: its successor must come first, and the name is taken.
    create_before_destroy = true
    # rhcs fails the apply for nearly any change, and quotes both passwords if it is that one.
    ignore_changes = all
  }
}

# State holds the only copy of a generated password, and is saved only when a resource finishes
# 20 seconds or more after the last save. This forces a save before the long wait.
resource "terraform_data" "state_saved" {
  depends_on = [terraform_data.first_built, terraform_data.fixed]
  provisioner "local-exec" {
    command    = "sleep ${var.pause_seconds}"
    on_failure = continue
  }
}

resource "rhcs_cluster_wait" "ready" {
  cluster    = local.cluster_id
  timeout    = 60
  depends_on = [terraform_data.state_saved]
}

# The reply to the create request has no URLs yet.
data "rhcs_cluster_rosa_hcp" "ready" {
  id         = local.cluster_id
  depends_on = [rhcs_cluster_wait.ready]
}

locals {
  cluster_id = rhcs_cluster_rosa_hcp.this.id
}
