mock_provider "azurerm" {}

variables {
  pause_seconds          = 0
  client_id              = "00000000-0000-0000-0000-000000000002"
  client_secret          = "first"
  domain                 = "prod.example.com"
  ingress_visibility     = "Private"
  outbound_type          = "UserDefinedRouting"
  preconfigured_nsg      = true
  fips                   = true
  encryption_at_host     = true
  disk_encryption_set_id = "/subscriptions/00000000-0000-0000-0000-000000000001/resourceGroups/keys/providers/Microsoft.Compute/diskEncryptionSets/prod"
}

run "every_option_reaches_its_argument" {
  assert {
    condition = alltrue([for cluster in [azurerm_redhat_openshift_cluster.this] : alltrue([
      cluster.cluster_profile[0].domain == "prod.example.com",
      cluster.cluster_profile[0].fips_enabled,
      cluster.network_profile[0].outbound_type == "UserDefinedRouting",
      cluster.network_profile[0].preconfigured_network_security_group_enabled,
      cluster.main_profile[0].encryption_at_host_enabled,
      cluster.worker_profile[0].encryption_at_host_enabled,
      cluster.main_profile[0].disk_encryption_set_id == var.disk_encryption_set_id,
      cluster.worker_profile[0].disk_encryption_set_id == var.disk_encryption_set_id,
    ])])
    error_message = "An option did not reach its argument."
  }
  assert {
    condition = [output.apiIP, output.ingressIP] == [
      azurerm_redhat_openshift_cluster.this.api_server_profile[0].ip_address,
      azurerm_redhat_openshift_cluster.this.ingress_profile[0].ip_address,
    ]
    error_message = "The outputs must give the addresses for a custom domain's records."
  }
}

run "another_principal_is_applied_in_place" {
  variables {
    client_id     = "00000000-0000-0000-0000-000000000003"
    client_secret = "second"
  }
  assert {
    condition     = one(values(terraform_data.principal)).input.properties.servicePrincipalProfile == { clientId = var.client_id, clientSecret = "second" }
    error_message = "The new principal must reach ARO."
  }
}

run "no_option_can_be_switched_off_later" {
  command = plan
  variables {
    fips                   = false
    disk_encryption_set_id = null
  }
  expect_failures = [terraform_data.fixed["fips"], terraform_data.fixed["disk_encryption_set_id"]]
}
