# Takes up a hosted cluster that ROSA accepted, and whose id never reached state. Terraform 1.5 does not get this file.
# rhcs cannot find a cluster by name, so the id comes from a tag in AWS, which Classic clusters are not known to have.
data "aws_security_group" "found" {
  for_each = toset(contains(var.taken, "rhcs_cluster_rosa_hcp.this[0]") && !var.classic ? local.cluster_groups : [])
  id       = each.key
}

data "rhcs_cluster_rosa_hcp" "found" {
  for_each = toset(compact([for group in data.aws_security_group.found : lookup(group.tags, "api.openshift.com/id", "")]))
  id       = each.key
}

import {
  for_each = [for id, cluster in data.rhcs_cluster_rosa_hcp.found : id if try(cluster.properties.slipway_build, "") == local.build_mark]
  to       = rhcs_cluster_rosa_hcp.this[0]
  id       = each.value
}
