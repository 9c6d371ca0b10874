terraform {
  required_version = ">= 1.5.0"
  required_providers {
    azurerm = { source = "hashicorp/azurerm", version = "4.74.0" }
    azapi   = { source = "Azure/azapi", version = "2.12.0" }
  }
}
