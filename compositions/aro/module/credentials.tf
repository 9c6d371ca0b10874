# Data sources, read on every plan, because ARO reissues the kubeconfig's certificate.
# They fail once a deletion has begun, so the Workspace must destroy with -refresh=false.
data "azapi_resource_action" "credentials" {
  type                             = "Microsoft.RedHatOpenShift/openShiftClusters@2023-11-22"
  resource_id                      = azurerm_redhat_openshift_cluster.this.id
  action                           = "listCredentials"
  sensitive_response_export_values = ["kubeadminUsername", "kubeadminPassword"]
}

data "azapi_resource_action" "kubeconfig" {
  type                             = "Microsoft.RedHatOpenShift/openShiftClusters@2023-11-22"
  resource_id                      = azurerm_redhat_openshift_cluster.this.id
  action                           = "listAdminCredentials"
  sensitive_response_export_values = ["kubeconfig"]
}

locals {
  credentials = data.azapi_resource_action.credentials.sensitive_output
  kubeconfig  = data.azapi_resource_action.kubeconfig.sensitive_output.kubeconfig
}
