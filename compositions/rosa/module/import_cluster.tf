# Takes up a hosted cluster that ROSA accepted, and whose id never reached state. Terraform 1.5 does not get this file.
# rhcs cannot find a cluster by name, so the id comes from a tag in AWS, which Classic clusters are not known to have.
data "aws_security_group" "found" {
  for_each = toset((var.leaving || contains(var.taken, "rhcs_cluster_rosa_hcp.this[0]")) && !var.classic ? local.cluster_groups : [])
  id       = each.key
}

data "rhcs_cluster_rosa_hcp" "found" {
  for_each = toset(compact([for group in data.aws_security_group.found : lookup(group.tags, "api.openshift.com/id", "")]))
  id       = each.key
}

locals {
  with_our_admin = [for id, cluster in data.rhcs_cluster_rosa_hcp.found : id if try(cluster.properties.slipway_build, "") == local.build_mark]
  # A cluster that is to be deleted need only have been made from this state, whatever its admin is.
  with_our_oidc = [for id, cluster in data.rhcs_cluster_rosa_hcp.found : id if cluster.sts.oidc_config_id == rhcs_rosa_oidc_config.this.id]
}

# slipway: import rhcs_cluster_rosa_hcp.this[0]
import {
  for_each = toset(var.leaving ? local.with_our_oidc : local.with_our_admin)
  to       = rhcs_cluster_rosa_hcp.this[0]
  id       = each.value
}
