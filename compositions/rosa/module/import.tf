# Takes up what a run had made, and not saved, when it was killed. Terraform 1.5 does not get this file.
data "aws_iam_roles" "found" {
  count      = var.first_build ? 1 : 0
  name_regex = "^${var.role_prefix}-"
}

data "aws_iam_role" "found" {
  for_each = toset(flatten(data.aws_iam_roles.found[*].names))
  name     = each.key
}

# Early in an install, ROSA tags a hosted cluster's security groups with its name and its id.
data "aws_security_groups" "found" {
  count = length(data.aws_iam_role.found) > 0 || var.leaving ? 1 : 0
  tags  = { "api.openshift.com/name" = var.cluster_name }
}

locals {
  cluster_groups = flatten(data.aws_security_groups.found[*].ids)
  owner          = lookup(var.tags, "slipway-owner", null)
  owned_roles    = { for name, role in data.aws_iam_role.found : name => role if try(role.tags["slipway-owner"], "") == local.owner }
  role_uses      = compact(flatten([for role in local.owned_roles : role.role_last_used[*].last_used_date]))

  # With a lost state and a lost record, a running cluster looks like a first build. An import would cut it off from AWS.
  is_iam_unused = length(local.cluster_groups) == 0 && length(local.role_uses) == 0
  our_roles     = [for name in keys(local.owned_roles) : name if local.is_iam_unused]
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

# The plugins cannot list the rest, and fail to read one that is absent. So each is read only once its name was taken.
data "aws_iam_policy" "account" {
  for_each = { for kind, name in local.account_policy_names : kind => name if contains(var.taken, "aws_iam_policy.account[\"${kind}\"]") }
  name     = each.value
}

data "aws_iam_policy" "operator" {
  for_each = { for key, name in local.operator_policy_names : key => name if contains(var.taken, "aws_iam_policy.operator[\"${key}\"]") }
  name     = each.value
}

import {
  for_each = { for kind, policy in data.aws_iam_policy.account : kind => policy.arn if local.is_iam_unused && try(policy.tags["slipway-owner"], "") == local.owner }
  to       = aws_iam_policy.account[each.key]
  id       = each.value
}

import {
  for_each = { for key, policy in data.aws_iam_policy.operator : key => policy.arn if local.is_iam_unused && try(policy.tags["slipway-owner"], "") == local.owner }
  to       = aws_iam_policy.operator[each.key]
  id       = each.value
}

# Its issuer belongs to the OIDC configuration in this state, so it is nobody else's.
import {
  for_each = setintersection(var.taken, ["aws_iam_openid_connect_provider.this"])
  to       = aws_iam_openid_connect_provider.this
  id       = "${local.iam}:${local.account_id}:oidc-provider/${local.oidc_issuer}"
}
