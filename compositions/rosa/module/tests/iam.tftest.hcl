mock_provider "aws" {
  mock_data "aws_caller_identity" {
    defaults = { account_id = "012345678901", arn = "arn:aws:iam::012345678901:user/slipway" }
  }
  mock_data "aws_partition" {
    defaults = { partition = "aws" }
  }
  mock_data "aws_subnet" {
    defaults = { vpc_id = "vpc-1", cidr_block = "10.20.1.0/24", availability_zone = "us-east-2b" }
  }
  mock_resource "aws_iam_policy" {
    defaults = { arn = "arn:aws:iam::012345678901:policy/own" }
  }
  mock_resource "aws_iam_openid_connect_provider" {
    defaults = { arn = "arn:aws:iam::012345678901:oidc-provider/oidc.example.com/abc" }
  }
}

variables {
  pause_seconds = 0
}

# Plans come first, while nothing is fixed.
run "roles_that_have_been_used_are_never_imported" {
  command = plan
  variables {
    first_build = true
    tags        = { slipway-owner = "ours" }
  }
  override_data {
    target = data.aws_iam_roles.found
    values = { names = ["some-role"] }
  }
  override_data {
    target = data.aws_iam_role.found
    values = { tags = { slipway-owner = "ours" }, role_last_used = [{ last_used_date = "2026-01-01T00:00:00Z", region = "us-east-2" }] }
  }
  assert {
    condition     = length(data.aws_iam_role.found) == 1 && length(local.cluster_groups) == 0 && length(local.our_roles) == 0
    error_message = "A running cluster's roles would be given another OIDC provider."
  }
}

run "a_classic_cluster_has_roles_and_policies_of_its_own" {
  command = plan
  variables {
    classic        = true
    wanted_version = "4.19.20"
  }
  assert {
    condition = { for kind, role in aws_iam_role.account : trimprefix(role.name, var.role_prefix) => jsondecode(aws_iam_policy.account[kind].policy).Id } == {
      "-Installer-Role"    = "sts_installer_permission_policy"
      "-Support-Role"      = "sts_support_permission_policy"
      "-Worker-Role"       = "sts_instance_worker_permission_policy"
      "-ControlPlane-Role" = "sts_instance_controlplane_permission_policy"
    }
    error_message = "An account role has the wrong name or policy."
  }
  assert {
    condition     = alltrue([for role in aws_iam_role.account : role.tags.rosa_openshift_version == "4.19" && !contains(keys(role.tags), "rosa_managed_policies")])
    error_message = "ROSA must find the version on the roles, and must not take their policies for AWS's."
  }
  assert {
    condition     = [for key, role in aws_iam_role.operator : jsondecode(aws_iam_policy.operator[key].policy).Id] == ["openshift_machine_api_aws_cloud_credentials_policy"]
    error_message = "The operators must be those that OCM lists."
  }
}

run "without_egress_workers_may_pull_from_ecr_and_a_boundary_is_on_every_role" {
  command = plan
  variables {
    zero_egress          = true
    private              = true
    permissions_boundary = "arn:aws:iam::012345678901:policy/boundary"
  }
  assert {
    condition     = aws_iam_role_policy_attachment.registry[0].role == "${var.role_prefix}-HCP-ROSA-Worker-Role"
    error_message = "The workers must get the policy."
  }
  assert {
    condition     = [for role in concat(values(aws_iam_role.account), values(aws_iam_role.operator)) : role.permissions_boundary] == [for _ in range(11) : var.permissions_boundary]
    error_message = "A role has no boundary."
  }
  assert {
    condition     = local.subnet_ids == tolist(var.private_subnet_ids)
    error_message = "A private cluster must not be given public subnets."
  }
}

run "existing_subnets_give_their_zones" {
  command = plan
  variables {
    availability_zones = []
    private_subnet_ids = ["subnet-03"]
    machine_cidr       = "10.20.0.0/20"
  }
  assert {
    condition     = length(data.aws_subnet.existing) == 4 && local.zones == tolist(["us-east-2b"])
    error_message = "The zones must be those of the private subnets alone."
  }
}

run "an_existing_subnet_outside_the_machine_range_is_refused" {
  command = plan
  variables {
    availability_zones = []
    machine_cidr       = "10.20.0.0/24"
  }
  expect_failures = [data.aws_subnet.existing]
}

run "two_existing_subnets_in_one_zone_are_refused" {
  command = plan
  variables {
    availability_zones = []
    machine_cidr       = "10.20.0.0/20"
  }
  expect_failures = [terraform_data.subnets_fit]
}

run "account_roles_trust_red_hat_and_ec2" {
  assert {
    condition = { for kind, role in aws_iam_role.account : role.name => [
      role.tags.rosa_role_type, jsondecode(role.assume_role_policy).Statement[0].Principal, aws_iam_role_policy_attachment.account[kind].policy_arn
      ] } == {
      "${var.role_prefix}-HCP-ROSA-Installer-Role" = [
        "installer", { AWS = "arn:aws:iam::111111111111:role/RH-Managed-OpenShift-Installer" }, "arn:aws:iam::aws:policy/service-role/ROSAInstallerPolicy"
      ]
      "${var.role_prefix}-HCP-ROSA-Support-Role" = [
        "support", { AWS = "arn:aws:iam::222222222222:role/support" }, "arn:aws:iam::aws:policy/service-role/ROSASRESupportPolicy"
      ]
      "${var.role_prefix}-HCP-ROSA-Worker-Role" = [
        "instance_worker", { Service = "ec2.amazonaws.com" }, "arn:aws:iam::aws:policy/service-role/ROSAWorkerInstancePolicy"
      ]
    }
    error_message = "An account role has the wrong name, type, principal or policy."
  }
}

run "operator_roles_trust_only_their_service_accounts" {
  assert {
    condition = jsondecode(aws_iam_role.operator["openshift-image-registry/installer-cloud-credentials"].assume_role_policy).Statement == [{
      Effect    = "Allow"
      Action    = "sts:AssumeRoleWithWebIdentity"
      Principal = { Federated = "arn:aws:iam::012345678901:oidc-provider/oidc.example.com/abc" }
      Condition = { StringEquals = { "oidc.example.com/abc:sub" = [
        "system:serviceaccount:openshift-image-registry:cluster-image-registry-operator",
        "system:serviceaccount:openshift-image-registry:registry",
      ] } }
    }]
    error_message = "The trust policy is wrong."
  }
  assert {
    condition     = length(distinct([for role in aws_iam_role.operator : role.name])) == 8
    error_message = "All eight names must stay distinct under the longest prefix."
  }
  assert {
    condition     = aws_iam_role.operator["kube-system/kube-controller-manager"].name == "${var.role_prefix}-kube-system-kube-controller-man"
    error_message = "A long name must be cut at 64 characters."
  }
  assert {
    condition = aws_iam_role.operator["kube-system/kms-provider"].tags == tomap(merge({ template = "$${x}", directive = "%%{if x}", flag = "true", account = "012345678901", lines = "a\nb" }, {
      operator_namespace = "kube-system", operator_name = "kms-provider"
      red-hat-managed    = "true", rosa_hcp_policies = "true", rosa_managed_policies = "true"
    }))
    error_message = "Tags must arrive unchanged, beside ROSA's own."
  }
}

run "tags_change_but_never_override_those_of_rosa" {
  variables {
    tags = { team = "a", red-hat-managed = "false", rosa_role_type = "other" }
  }
  assert {
    condition     = [for key in ["team", "red-hat-managed", "rosa_role_type"] : aws_iam_role.account["support"].tags[key]] == ["a", "true", "support"]
    error_message = "ROSA's own tags must win."
  }
}

run "another_role_prefix_is_refused" {
  command = plan
  variables {
    role_prefix = "other"
  }
  expect_failures = [terraform_data.fixed["role_prefix"]]
}

run "another_account_is_refused" {
  command = plan
  override_data {
    target = data.aws_caller_identity.current
    values = { account_id = "999999999999" }
  }
  expect_failures = [terraform_data.fixed["aws_account_id"]]
}
