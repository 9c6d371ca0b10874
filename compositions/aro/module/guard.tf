# A Workspace applies every plan, so an unsafe plan must fail. Postconditions do not block destroy.
# Nothing is recorded until the cluster exists: a value that the cloud refused can be corrected.

# A plan that would build the cluster again replaces this, which gives it a new time.
resource "terraform_data" "built" {
  triggers_replace = lower(local.cluster_id)
  input            = plantimestamp()
  lifecycle {
    ignore_changes = [input]
  }
}

resource "terraform_data" "first_built" {
  input = terraform_data.built.input
  lifecycle {
    ignore_changes = [input]
    postcondition {
      condition     = self.input == terraform_data.built.input
      error_message = "The cluster is missing or marked for replacement, and will not be built again. Check that the ProviderConfig's credentials can see it. If it is gone for good, delete the claim and create it anew."
    }
  }
}

resource "terraform_data" "fixed" {
  for_each   = local.fixed
  input      = jsonencode(each.value)
  depends_on = [terraform_data.built]
  lifecycle {
    ignore_changes = [input]
    postcondition {
      condition     = self.input == jsonencode(each.value)
      error_message = "${each.key} is fixed once the cluster exists: it was ${self.input} and is now ${jsonencode(each.value)}. Change it back, or create another cluster."
    }
  }
}
