locals {
  # rhcs does not read these back. For a cluster that was imported, only its properties tell them.
  first_workers = { replicas = var.replicas, compute_machine_type = var.compute_machine_type, worker_disk_size = var.worker_disk_size }
  properties = merge(
    { rosa_creator_arn = data.aws_caller_identity.current.arn, slipway_build = local.build_mark },
    { for name, value in local.first_workers : "slipway_${name}" => tostring(value) if value != null },
  )
  metadata_tokens = var.require_imds_v2 ? "required" : null

  # Stays true when the version is taken out again: rhcs cannot unset a pool's acknowledgement.
  is_upgraded_here = var.wanted_version != null || length(var.default_pools) > 0
  version          = local.is_upgraded_here ? (var.channel_pending ? null : var.wanted_version) : terraform_data.roles_ready.input

  channel    = var.classic ? rhcs_cluster_rosa_classic.this[0].channel : rhcs_cluster_rosa_hcp.this[0].channel
  cluster_id = var.classic ? rhcs_cluster_rosa_classic.this[0].id : rhcs_cluster_rosa_hcp.this[0].id
}

# State is saved only when a resource finishes 20 seconds or more after the last save. These two let most of that time
# pass, so that the cluster is saved at once. The imports take up the rest, so a first run that was killed may run again.
# slipway: resume
resource "terraform_data" "attempt" {
  count            = var.first_build ? 1 : 0
  triggers_replace = plantimestamp()
  depends_on       = [terraform_data.roles_ready]
}

resource "terraform_data" "save_due" {
  count            = var.first_build ? 1 : 0
  triggers_replace = terraform_data.attempt[0].id
  provisioner "local-exec" {
    command    = "sleep ${min(19, var.pause_seconds)}"
    on_failure = continue
  }
}

# A run may have made the cluster and ended before guard.tf recorded its values. They can have been corrected since.
locals {
  cluster = [rhcs_cluster_rosa_hcp.this, rhcs_cluster_rosa_classic.this][var.classic ? 1 : 0][0]
  built_with = {
    domain_prefix        = local.cluster.domain_prefix
    machine_cidr         = local.cluster.machine_cidr
    service_cidr         = local.cluster.service_cidr
    pod_cidr             = local.cluster.pod_cidr
    host_prefix          = local.cluster.host_prefix
    private_subnet_ids   = [for id in local.cluster.aws_subnet_ids : id if !contains(var.public_subnet_ids, id)]
    public_subnet_ids    = var.private ? var.public_subnet_ids : [for id in local.cluster.aws_subnet_ids : id if !contains(var.private_subnet_ids, id)]
    replicas             = try(tonumber(local.cluster.properties.slipway_replicas), local.cluster.replicas)
    compute_machine_type = try(local.cluster.properties.slipway_compute_machine_type, local.cluster.compute_machine_type)
    worker_disk_size     = try(tonumber(local.cluster.properties.slipway_worker_disk_size), local.cluster.worker_disk_size)
    private              = local.cluster.private == true
    fips                 = local.cluster.fips == true
    etcd_encryption      = local.cluster.etcd_encryption == true
    require_imds_v2      = var.require_imds_v2 && local.cluster.ec2_metadata_http_tokens == "required"
    kms_key_arn          = local.cluster.kms_key_arn
    etcd_kms_key_arn     = try(local.cluster.etcd_kms_key_arn, null)
  }
  # ROSA chooses what is not given, and keeps the subnets in no order.
  differences = [
    for name, value in local.built_with :
    "${name} is fixed once the cluster exists: it was ${jsonencode(value)} and is now ${jsonencode(local.fixed[name])}."
    if local.fixed[name] != null && jsonencode(try(sort(value), value)) != jsonencode(try(sort(local.fixed[name]), local.fixed[name]))
  ]
}

resource "terraform_data" "built_as_asked" {
  count = var.first_build ? 1 : 0
  lifecycle {
    precondition {
      condition     = terraform_data.first_built.input != plantimestamp() || length(local.differences) == 0
      error_message = join(" ", concat(local.differences, ["Change it back, or create another cluster."]))
    }
  }
}

# If ROSA answered within a second, this forces the save before the long wait.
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
  count      = var.classic ? 0 : 1
  id         = local.cluster_id
  depends_on = [rhcs_cluster_wait.ready]
}

data "rhcs_cluster_rosa_classic" "ready" {
  count      = var.classic ? 1 : 0
  id         = local.cluster_id
  depends_on = [rhcs_cluster_wait.ready]
}

locals {
  running = [data.rhcs_cluster_rosa_hcp.ready, data.rhcs_cluster_rosa_classic.ready][var.classic ? 1 : 0][0]
}
