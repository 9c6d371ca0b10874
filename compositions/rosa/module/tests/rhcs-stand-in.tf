# Stands in for the files that need the rhcs plugin, where that is not installed.
resource "terraform_data" "seed" {}

locals {
  red_hat_account_id   = "111111111111"
  red_hat_support_role = "arn:aws:iam::222222222222:role/support"
  oidc_issuer          = "oidc.example.com/abc"
  oidc_thumbprint      = "0123456789012345678901234567890123456789"
  cluster_id           = "abc123"

  classic_operators = { for key, users in {
    "openshift-machine-api/aws-cloud-credentials" = ["system:serviceaccount:openshift-machine-api:machine-api-controllers"]
  } : key => users if var.classic }
  classic_policies = { for name in [
    "sts_installer_permission_policy", "sts_support_permission_policy", "sts_instance_worker_permission_policy",
    "sts_instance_controlplane_permission_policy", "openshift_machine_api_aws_cloud_credentials_policy",
  ] : name => jsonencode({ Id = name, Statement = [{ Effect = "Allow", Action = "ec2:DescribeInstances", Resource = "*" }], Version = "2012-10-17" }) }
}
