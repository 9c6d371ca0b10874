# Takes up the roles of a run that was killed before it had saved them. Terraform 1.5 does not get this file.
data "aws_iam_roles" "found" {
  count      = var.first_build ? 1 : 0
  name_regex = "^${var.role_prefix}-"
}

data "aws_iam_role" "found" {
  for_each = toset(flatten(data.aws_iam_roles.found[*].names))
  name     = each.key
}

locals {
  our_roles = [for name, role in data.aws_iam_role.found : name if try(role.tags["slipway-owner"] == var.tags["slipway-owner"], false)]
}

import {
  for_each = { for kind, name in local.account_role_names : kind => name if contains(local.our_roles, name) }
  to       = aws_iam_role.account[each.key]
  id       = each.value
}

import {
  for_each = { for key, name in local.operator_role_names : key => name if contains(local.our_roles, name) }
  to       = aws_iam_role.operator[each.key]
  id       = each.value
}
