# Stands in for ocm.tf, cluster.tf and outputs.tf where the rhcs plugin is not installed.
locals {
  red_hat_account_id   = "111111111111"
  red_hat_support_role = "arn:aws:iam::222222222222:role/support"
  oidc_issuer          = "oidc.example.com/abc"
  oidc_thumbprint      = "0123456789012345678901234567890123456789"
  cluster_id           = "abc123"
}
