mock_provider "aws" {
  mock_data "aws_caller_identity" {
    defaults = { account_id = "012345678901", arn = "arn:aws:iam::012345678901:user/slipway" }
  }
  mock_data "aws_partition" {
    defaults = { partition = "aws" }
  }
  mock_resource "aws_iam_openid_connect_provider" {
    defaults = { arn = "arn:aws:iam::012345678901:oidc-provider/oidc.example.com/abc" }
  }
}

variables {
  pause_seconds = 0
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
