# Takes up a cluster that ROSA accepted, and whose id never reached state. Terraform 1.5 does not get this file.
# rhcs cannot find a cluster by name, so the id comes from a tag in AWS.
data "aws_security_group" "found" {
  for_each = toset(contains(var.taken, "rhcs_cluster_rosa_${var.classic ? "classic" : "hcp"}.this[0]") ? local.cluster_groups : [])
  id       = each.key
}

locals {
  found_ids = toset(compact([for group in data.aws_security_group.found : lookup(group.tags, "api.openshift.com/id", "")]))
}

data "rhcs_cluster_rosa_hcp" "found" {
  for_each = { for id in local.found_ids : id => id if !var.classic }
  id       = each.key
}

data "rhcs_cluster_rosa_classic" "found" {
  for_each = { for id in local.found_ids : id => id if var.classic }
  id       = each.key
}

import {
  for_each = [for id, cluster in data.rhcs_cluster_rosa_hcp.found : id if try(cluster.properties.slipway_build, "") == local.build_mark]
  to       = rhcs_cluster_rosa_hcp.this[0]
  id       = each.value
}

import {
  for_each = [for id, cluster in data.rhcs_cluster_rosa_classic.found : id if try(cluster.properties.slipway_build, "") == local.build_mark]
  to       = rhcs_cluster_rosa_classic.this[0]
  id       = each.value
}
