# rhcs cannot update an OpenID provider, so any change replaces it. Users keep their identities while the name stays.
resource "terraform_data" "sign_on" {
  count            = var.sign_on == null ? 0 : 1
  triggers_replace = [var.sign_on, sha256(var.sign_on_client_secret)]
  lifecycle {
    precondition {
      condition     = var.sign_on_client_secret != ""
      error_message = "The sign-on client secret is empty, and the identity provider is left as it is."
    }
  }
}

# slipway: forget rhcs_identity_provider.sign_on
resource "rhcs_identity_provider" "sign_on" {
  count   = var.sign_on == null ? 0 : 1
  cluster = rhcs_cluster_wait.ready.cluster
  name    = var.sign_on.name
  openid = {
    issuer        = var.sign_on.issuer
    client_id     = var.sign_on.client_id
    client_secret = var.sign_on_client_secret
    extra_scopes  = var.sign_on.extra_scopes
    claims        = var.sign_on.claims
    ca            = var.sign_on.ca
  }
  lifecycle {
    ignore_changes       = all
    replace_triggered_by = [terraform_data.sign_on[count.index]]
  }
}
