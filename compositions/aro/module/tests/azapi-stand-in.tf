# Stands in for azapi.tf where azurerm is behind a mock, so that there is no Azure to ask.
locals {
  found       = null
  credentials = sensitive({ kubeadminUsername = "kubeadmin", kubeadminPassword = "from-aro" })
  kubeconfig  = sensitive(base64encode("kind: Config\n"))
}

resource "terraform_data" "teardown" {}

resource "terraform_data" "failed_install" {
  for_each = local.failed_installs
}

resource "terraform_data" "principal" {
  for_each = local.principal_updates
  input    = local.update
}
