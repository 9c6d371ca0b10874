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

  # A cluster with this property was made from this state, with this admin. The seed is a secret salt for the hash.
  build_mark = nonsensitive(sha256(jsonencode([terraform_data.seed.triggers_replace, local.wanted_admin])))
}

# rhcs does not know the admin of a cluster that was imported, and the variables can change or be lost.
resource "terraform_data" "kept_admin" {
  triggers_replace = local.wanted_admin
  depends_on       = [rhcs_cluster_rosa_hcp.this, rhcs_cluster_rosa_classic.this]
  lifecycle {
    ignore_changes = [triggers_replace]
  }
}

locals {
  is_admin_known = try(local.cluster.admin_credentials.password, null) != null
  built_admin    = local.is_admin_known ? local.cluster.admin_credentials : terraform_data.kept_admin.triggers_replace
  kept_mark      = sha256(jsonencode([terraform_data.seed.triggers_replace, terraform_data.kept_admin.triggers_replace]))
  is_admin_right = local.is_admin_known || try(local.cluster.properties.slipway_build, "") == local.kept_mark

  # A failed run saves every output that its plan knew. The id is unknown until there is a cluster, and so is this.
  admin = local.cluster_id == "" ? null : local.built_admin
}
