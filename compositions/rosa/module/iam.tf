data "aws_caller_identity" "current" {}
data "aws_partition" "current" {}

locals {
  account_id = data.aws_caller_identity.current.account_id
  iam        = "arn:${data.aws_partition.current.partition}:iam:"
  role_tags  = merge(var.tags, { red-hat-managed = "true" }, var.classic ? {} : { rosa_hcp_policies = "true", rosa_managed_policies = "true" })

  account_roles = merge(local.common_roles, { for kind, role in local.classic_roles : kind => role if var.classic })
  common_roles = {
    installer = {
      name      = "Installer"
      policy    = "ROSAInstallerPolicy"
      principal = { AWS = "${local.iam}:${local.red_hat_account_id}:role/RH-Managed-OpenShift-Installer" }
    }
    support = {
      name      = "Support"
      policy    = "ROSASRESupportPolicy"
      principal = { AWS = local.red_hat_support_role }
    }
    instance_worker = {
      name      = "Worker"
      policy    = "ROSAWorkerInstancePolicy"
      principal = { Service = "ec2.amazonaws.com" }
    }
  }

  classic_roles = {
    instance_controlplane = { name = "ControlPlane", principal = { Service = "ec2.amazonaws.com" } }
  }

  # By the namespace and name of the operator's credentials: the service accounts that may take its role.
  operator_roles = merge(local.classic_operators, {
    for key, operator in local.hosted_operators :
    key => formatlist("system:serviceaccount:%s:%s", split("/", key)[0], operator.users) if !var.classic
  })
  hosted_operators = {
    "kube-system/capa-controller-manager" = { policy = "ROSANodePoolManagementPolicy", users = ["capa-controller-manager"] }
    "kube-system/control-plane-operator"  = { policy = "ROSAControlPlaneOperatorPolicy", users = ["control-plane-operator"] }
    "kube-system/kms-provider"            = { policy = "ROSAKMSProviderPolicy", users = ["kms-provider"] }
    "kube-system/kube-controller-manager" = { policy = "ROSAKubeControllerPolicy", users = ["kube-controller-manager"] }
    "openshift-cloud-network-config-controller/cloud-credentials" = {
      policy = "ROSACloudNetworkConfigOperatorPolicy"
      users  = ["cloud-network-config-controller"]
    }
    "openshift-cluster-csi-drivers/ebs-cloud-credentials" = {
      policy = "ROSAAmazonEBSCSIDriverOperatorPolicy"
      users  = ["aws-ebs-csi-driver-operator", "aws-ebs-csi-driver-controller-sa"]
    }
    "openshift-image-registry/installer-cloud-credentials" = {
      policy = "ROSAImageRegistryOperatorPolicy"
      users  = ["cluster-image-registry-operator", "registry"]
    }
    "openshift-ingress-operator/cloud-credentials" = { policy = "ROSAIngressOperatorPolicy", users = ["ingress-operator"] }
  }
}

locals {
  account_role_names = { for kind, role in local.account_roles : kind => "${var.role_prefix}-${var.classic ? "" : "HCP-ROSA-"}${role.name}-Role" }
  # ROSA finds an operator's role by this name, cut as it cuts it.
  operator_role_names = { for key in keys(local.operator_roles) : key => substr("${var.role_prefix}-${replace(key, "/", "-")}", 0, 64) }
}

# A run that is stopped taints what it was making. A successor would have to come first, and the name is taken.
# slipway: untaint aws_iam_
resource "aws_iam_role" "account" {
  for_each = local.account_roles
  name     = local.account_role_names[each.key]
  tags     = merge(local.role_tags, local.version_tag, { rosa_role_prefix = var.role_prefix, rosa_role_type = each.key })

  permissions_boundary = var.permissions_boundary
  assume_role_policy = jsonencode({
    Version   = "2012-10-17"
    Statement = [{ Effect = "Allow", Action = "sts:AssumeRole", Principal = each.value.principal }]
  })
}

resource "aws_iam_role_policy_attachment" "account" {
  for_each   = local.account_roles
  role       = aws_iam_role.account[each.key].name
  policy_arn = var.classic ? aws_iam_policy.account[each.key].arn : "${local.iam}:aws:policy/service-role/${each.value.policy}"
}

# Without egress, nodes pull OpenShift from Red Hat's mirror in ECR.
resource "aws_iam_role_policy_attachment" "registry" {
  count      = var.zero_egress ? 1 : 0
  role       = aws_iam_role.account["instance_worker"].name
  policy_arn = "${local.iam}:aws:policy/AmazonEC2ContainerRegistryReadOnly"
}

resource "aws_iam_openid_connect_provider" "this" {
  url             = "https://${local.oidc_issuer}"
  client_id_list  = ["openshift", "sts.amazonaws.com"]
  thumbprint_list = [local.oidc_thumbprint]
  tags            = var.tags
}

resource "aws_iam_role" "operator" {
  for_each = local.operator_roles
  name     = local.operator_role_names[each.key]
  tags     = merge(local.role_tags, zipmap(["operator_namespace", "operator_name"], split("/", each.key)))

  permissions_boundary = var.permissions_boundary
  assume_role_policy = jsonencode({
    Version = "2012-10-17"
    Statement = [{
      Effect    = "Allow"
      Action    = "sts:AssumeRoleWithWebIdentity"
      Principal = { Federated = aws_iam_openid_connect_provider.this.arn }
      Condition = { StringEquals = { "${local.oidc_issuer}:sub" = each.value } }
    }]
  })
}

resource "aws_iam_role_policy_attachment" "operator" {
  for_each   = local.operator_roles
  role       = aws_iam_role.operator[each.key].name
  policy_arn = var.classic ? aws_iam_policy.operator[each.key].arn : "${local.iam}:aws:policy/service-role/${local.hosted_operators[each.key].policy}"
}

# New roles take a while to spread through AWS. The cluster depends on this, so they also outlive it.
resource "terraform_data" "roles_ready" {
  # Keeps the version of the install.
  input = var.openshift_version
  depends_on = [
    aws_iam_role_policy_attachment.account, aws_iam_role_policy_attachment.operator, aws_iam_role_policy_attachment.registry,
    # The pause has state saved, and this must be in it before there is a cluster.
    terraform_data.seed,
  ]
  lifecycle {
    ignore_changes = [input]
  }
  provisioner "local-exec" {
    command    = "sleep ${var.pause_seconds}"
    on_failure = continue
  }
}
