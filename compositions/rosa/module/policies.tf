# AWS manages the policies of a hosted cluster. Those of a Classic one come from OCM, and are kept current here.
locals {
  # ROSA refuses to install or upgrade to a minor version above this tag.
  version_tag = var.classic ? { rosa_openshift_version = regex("^[0-9]+\\.[0-9]+", var.wanted_version) } : {}
  policy_tags = merge(var.tags, local.version_tag, { rosa_role_prefix = var.role_prefix })

  account_policy_names  = { for kind, role in local.account_roles : kind => "${var.role_prefix}-${role.name}-Role-Policy" if var.classic }
  operator_policy_names = { for key in keys(local.classic_operators) : key => local.operator_role_names[key] }
}

resource "aws_iam_policy" "account" {
  for_each = local.account_policy_names
  name     = each.value
  policy   = local.classic_policies["sts_${each.key}_permission_policy"]
  tags     = merge(local.policy_tags, { rosa_role_type = each.key })
}

resource "aws_iam_policy" "operator" {
  for_each = local.operator_policy_names
  name     = each.value
  policy   = local.classic_policies["${replace(each.key, "/[-/]/", "_")}_policy"]
  tags     = merge(local.policy_tags, zipmap(["operator_namespace", "operator_name"], split("/", each.key)))
}
