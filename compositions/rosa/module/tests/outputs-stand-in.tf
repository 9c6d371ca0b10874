# Stands in for the cluster and its outputs, in a Workspace that is run without the rhcs plugin.
resource "terraform_data" "oidc_config" {}

resource "terraform_data" "cluster" {
  input      = local.urls
  depends_on = [terraform_data.roles_ready, terraform_data.subnets_fit]
}

output "apiURL" { value = terraform_data.cluster.output[0] }
output "consoleURL" { value = terraform_data.cluster.output[1] }
output "clusterID" { value = terraform_data.cluster.id }

output "username" {
  value     = var.admin_username
  sensitive = true
}

output "password" {
  value     = var.admin_password
  sensitive = true
}
