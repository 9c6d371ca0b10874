# Stands in for credentials.tf where the azapi plugin is not installed.
locals {
  credentials = sensitive({ kubeadminUsername = "kubeadmin", kubeadminPassword = "from-aro" })
  kubeconfig  = sensitive(base64encode("kind: Config\n"))
}
