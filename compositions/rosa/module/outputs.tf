output "apiURL" { value = data.rhcs_cluster_rosa_hcp.ready.api_url }
output "consoleURL" { value = data.rhcs_cluster_rosa_hcp.ready.console_url }
output "clusterID" { value = local.cluster_id }
output "version" { value = data.rhcs_cluster_rosa_hcp.ready.current_version }

output "username" {
  value     = rhcs_cluster_rosa_hcp.this.admin_credentials.username
  sensitive = true
}

output "password" {
  value     = rhcs_cluster_rosa_hcp.this.admin_credentials.password
  sensitive = true
}

output "kubeconfig" {
  value     = null
  sensitive = true
}
