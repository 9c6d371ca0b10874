mock_provider "azurerm" {
  mock_resource "azurerm_redhat_openshift_cluster" {
    defaults = { id = "/subscriptions/1/clusters/prod", console_url = "https://console.example.com" }
  }
}

variables {
  pause_seconds = 0
  client_id     = "00000000-0000-0000-0000-000000000002"
  client_secret = "first"
  pull_secret   = "{\"auths\":{}}"
}

run "a_missing_pull_secret_is_left_out" {
  command = plan
  variables {
    pull_secret = "\n"
  }
  assert {
    condition     = azurerm_redhat_openshift_cluster.this.cluster_profile[0].pull_secret == null
    error_message = "azurerm refuses an empty pull secret."
  }
}

run "builds_what_was_asked_for" {
  assert {
    condition = alltrue([for cluster in [azurerm_redhat_openshift_cluster.this] : alltrue([
      cluster.name == "prod-1a2b3c4d",
      cluster.cluster_profile[0].managed_resource_group_name == "prod-1a2b3c4d-managed",
      cluster.network_profile[0].pod_cidr == "10.128.0.0/14",
      cluster.network_profile[0].service_cidr == "172.30.0.0/16",
      endswith(cluster.main_profile[0].subnet_id, "/control-plane"),
      cluster.main_profile[0].vm_size == "Standard_D8s_v5",
      endswith(cluster.worker_profile[0].subnet_id, "/workers"),
      cluster.worker_profile[0].vm_size == "Standard_D4s_v5",
      cluster.worker_profile[0].node_count == 3,
      cluster.worker_profile[0].disk_size_gb == 128,
      cluster.api_server_profile[0].visibility == "Private",
      cluster.ingress_profile[0].visibility == "Public",
    ])])
    error_message = "A variable reached the wrong argument."
  }
  assert {
    condition = alltrue([for cluster in [azurerm_redhat_openshift_cluster.this] : alltrue([
      !cluster.cluster_profile[0].fips_enabled,
      cluster.network_profile[0].outbound_type == "Loadbalancer",
      !cluster.network_profile[0].preconfigured_network_security_group_enabled,
      !cluster.main_profile[0].encryption_at_host_enabled,
      !cluster.worker_profile[0].encryption_at_host_enabled,
      cluster.main_profile[0].disk_encryption_set_id == null,
      cluster.worker_profile[0].disk_encryption_set_id == null,
    ])])
    error_message = "A varmap that names no option must give the cluster that revision 1 gave."
  }
  assert {
    condition     = azurerm_redhat_openshift_cluster.this.tags == tomap({ template = "$${x}", directive = "%%{if x}", flag = "true", account = "012345678901", lines = "a\nb" })
    error_message = "Tags must arrive unchanged."
  }
  assert {
    condition = (
      [output.clusterID, output.consoleURL, output.version] == ["/subscriptions/1/clusters/prod", "https://console.example.com", "4.19.20"]
      && output.apiURL == azurerm_redhat_openshift_cluster.this.api_server_profile[0].url
    )
    error_message = "The outputs must describe the cluster."
  }
  assert {
    condition     = [output.username, output.password, output.kubeconfig] == ["kubeadmin", "from-aro", "kind: Config\n"]
    error_message = "The credentials must come out decoded."
  }
}

# Mocks do not model replacement, so this shows instead that azurerm is never given the new values.
run "another_version_or_pull_secret_changes_nothing" {
  variables {
    openshift_version = "4.20.1"
    pull_secret       = "{\"auths\":{\"quay.io\":{}}}"
  }
  assert {
    condition     = output.version == "4.19.20" && azurerm_redhat_openshift_cluster.this.cluster_profile[0].pull_secret == "{\"auths\":{}}"
    error_message = "azurerm would replace the cluster."
  }
}

run "the_client_secret_and_tags_are_updated" {
  variables {
    client_secret = "second"
    tags          = { team = "a" }
  }
  assert {
    condition     = one(values(terraform_data.principal)).input.properties.servicePrincipalProfile.clientSecret == "second"
    error_message = "The rotated secret must reach ARO."
  }
  assert {
    condition     = azurerm_redhat_openshift_cluster.this.tags == tomap({ team = "a" })
    error_message = "The new tags must reach ARO."
  }
}

run "a_fixed_value_is_refused" {
  command = plan
  variables {
    worker_count = 4
  }
  expect_failures = [terraform_data.fixed["worker_count"]]
}

run "no_option_can_be_switched_on_later" {
  command = plan
  variables {
    outbound_type          = "UserDefinedRouting"
    preconfigured_nsg      = true
    fips                   = true
    encryption_at_host     = true
    disk_encryption_set_id = "/subscriptions/00000000-0000-0000-0000-000000000001/resourceGroups/keys/providers/Microsoft.Compute/diskEncryptionSets/prod"
  }
  expect_failures = [
    terraform_data.fixed["outbound_type"],
    terraform_data.fixed["preconfigured_nsg"],
    terraform_data.fixed["fips"],
    terraform_data.fixed["encryption_at_host"],
    terraform_data.fixed["disk_encryption_set_id"],
  ]
}
