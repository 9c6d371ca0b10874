# A hosted cluster's pools are asked for the version that the control plane runs, so they follow it and never lead.
# Pools go with their cluster, so a teardown forgets them: one that ROSA will not delete must not block it.
locals {
  pool_version = local.is_upgraded_here ? local.running.current_version : null
  # The control plane is there already, so the step has been acknowledged.
  pool_minor = local.is_upgraded_here ? regex("^[0-9]+\\.[0-9]+", local.running.current_version) : null
  pool_taints = { for name, pool in var.machine_pools : name => pool.taints == null ? null : [
    for taint in pool.taints : { key = taint.key, value = taint.value, schedule_type = taint.effect }
  ] }
}

# slipway: forget rhcs_hcp_machine_pool.this
resource "rhcs_hcp_machine_pool" "this" {
  for_each    = { for name, pool in var.machine_pools : name => pool if !var.classic }
  cluster     = rhcs_cluster_wait.ready.cluster
  name        = each.key
  subnet_id   = var.private_subnet_ids[each.value.subnet]
  replicas    = each.value.replicas
  autoscaling = { enabled = each.value.max != null, min_replicas = each.value.min, max_replicas = each.value.max }
  labels      = each.value.labels
  taints      = local.pool_taints[each.key]
  auto_repair = true
  aws_node_pool = {
    instance_type            = each.value.size
    disk_size                = each.value.disk
    ec2_metadata_http_tokens = local.metadata_tokens
  }

  version                      = local.pool_version
  upgrade_acknowledgements_for = local.pool_minor
  ignore_deletion_error        = false
}

# slipway: forget rhcs_machine_pool.this
resource "rhcs_machine_pool" "this" {
  for_each            = { for name, pool in var.machine_pools : name => pool if var.classic }
  cluster             = rhcs_cluster_wait.ready.cluster
  name                = each.key
  subnet_id           = each.value.subnet == null ? null : var.private_subnet_ids[each.value.subnet]
  machine_type        = each.value.size
  disk_size           = each.value.disk
  use_spot_instances  = each.value.spot
  replicas            = each.value.replicas
  autoscaling_enabled = each.value.max != null
  min_replicas        = each.value.min
  max_replicas        = each.value.max
  labels              = each.value.labels
  taints              = local.pool_taints[each.key]

  ignore_deletion_error = false
}

# Only ROSA knows which default pool is in which subnet. Each is adopted as it is, for its version alone.
data "rhcs_hcp_machine_pool" "default" {
  for_each   = var.default_pools
  cluster    = local.cluster_id
  name       = each.key
  depends_on = [rhcs_cluster_wait.ready]
}

# Of a pool that was deleted by hand, the data source gives nulls. The plan must survive that, so that only this pool fails.
# slipway: forget rhcs_hcp_machine_pool.default
resource "rhcs_hcp_machine_pool" "default" {
  for_each  = data.rhcs_hcp_machine_pool.default
  cluster   = rhcs_cluster_wait.ready.cluster
  name      = each.key
  subnet_id = coalesce(each.value.subnet_id, "deleted")
  replicas  = try(each.value.autoscaling.enabled, false) ? null : each.value.replicas
  autoscaling = {
    enabled      = try(each.value.autoscaling.enabled, false)
    min_replicas = try(each.value.autoscaling.min_replicas, null)
    max_replicas = try(each.value.autoscaling.max_replicas, null)
  }
  labels          = each.value.labels
  taints          = each.value.taints
  auto_repair     = coalesce(each.value.auto_repair, true)
  tuning_configs  = each.value.tuning_configs
  kubelet_configs = each.value.kubelet_configs
  aws_node_pool = {
    instance_type                 = try(each.value.aws_node_pool.instance_type, "deleted")
    additional_security_group_ids = try(each.value.aws_node_pool.additional_security_group_ids, null)
    tags                          = try(each.value.aws_node_pool.tags, null)
  }

  version                      = local.pool_version
  upgrade_acknowledgements_for = local.pool_minor
  ignore_deletion_error        = true
  lifecycle {
    ignore_changes = [subnet_id, replicas, autoscaling, labels, taints, auto_repair, tuning_configs, kubelet_configs, aws_node_pool]
  }
}

locals {
  pool_versions = [for pool in concat(values(rhcs_hcp_machine_pool.default), values(rhcs_hcp_machine_pool.this)) : pool.current_version]
  # Each behind a key that sorts as numbers do.
  sorted_pool_versions = sort([
    for text in compact(local.pool_versions) : "${join("", formatlist("%05d", regexall("[0-9]+", text)))} ${text}"
  ])
}
