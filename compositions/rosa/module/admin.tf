# A generated password comes from here and not from rhcs, so that state has it before ROSA has a cluster.
resource "terraform_data" "seed" {
  triggers_replace = sensitive(uuid())
  lifecycle {
    ignore_changes = [triggers_replace]
  }
}

locals {
  generated_admin = { username = "cluster-admin", password = "Aa0-${terraform_data.seed.triggers_replace}" }
  wanted_admin    = var.admin_password == "" ? local.generated_admin : { username = var.admin_username, password = var.admin_password }

  # A cluster with this property was made from this state, with this admin. The seed keeps it from giving the password away.
  build_mark = nonsensitive(sha256(jsonencode([terraform_data.seed.triggers_replace, local.wanted_admin])))

  # rhcs does not know the admin of a cluster that was imported.
  is_admin_in_state = try(local.cluster.admin_credentials.password, null) != null
  admin             = local.is_admin_in_state ? local.cluster.admin_credentials : local.wanted_admin
  is_admin_right    = local.is_admin_in_state || try(local.cluster.properties.slipway_build, "") == local.build_mark
}
