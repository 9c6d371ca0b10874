# Takes up an install that went on to succeed after its run was interrupted. Terraform 1.5 does not get this file.
import {
  for_each = toset(local.is_ours && local.has_worked ? [local.wanted_id] : [])
  to       = azurerm_redhat_openshift_cluster.this
  id       = each.value
}
