data "rhcs_info" "current" {}
data "rhcs_hcp_policies" "current" {}

data "rhcs_policies" "classic" {
  count = var.classic ? 1 : 0
}

data "rhcs_rosa_operator_roles" "classic" {
  count                = var.classic ? 1 : 0
  operator_role_prefix = var.role_prefix
}

# rhcs does not delete this while a cluster uses it. That refusal is the only way to learn, without an id, that a cluster exists.
# slipway: probe rhcs_rosa_oidc_config.this
resource "rhcs_rosa_oidc_config" "this" {
  managed = true
}

locals {
  red_hat_account_id   = data.rhcs_info.current.ocm_aws_account_id
  red_hat_support_role = data.rhcs_hcp_policies.current.account_role_policies.sts_support_rh_sre_role
  oidc_issuer          = rhcs_rosa_oidc_config.this.oidc_endpoint_url
  oidc_thumbprint      = rhcs_rosa_oidc_config.this.thumbprint

  classic_policies = merge(concat(data.rhcs_policies.classic[*].account_role_policies, data.rhcs_policies.classic[*].operator_role_policies)...)
  classic_operators = {
    for role in flatten(data.rhcs_rosa_operator_roles.classic[*].operator_iam_roles) :
    "${role.operator_namespace}/${role.operator_name}" => role.service_accounts
  }
}
