data "rhcs_info" "current" {}
data "rhcs_hcp_policies" "current" {}

resource "rhcs_rosa_oidc_config" "this" {
  managed = true
}

locals {
  red_hat_account_id   = data.rhcs_info.current.ocm_aws_account_id
  red_hat_support_role = data.rhcs_hcp_policies.current.account_role_policies.sts_support_rh_sre_role
  oidc_issuer          = rhcs_rosa_oidc_config.this.oidc_endpoint_url
  oidc_thumbprint      = rhcs_rosa_oidc_config.this.thumbprint
}
