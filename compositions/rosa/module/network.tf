# Subnets that Slipway did not make are only ever read.
data "aws_subnet" "existing" {
  count = length(var.availability_zones) == 0 ? length(local.subnet_ids) : 0
  id    = local.subnet_ids[count.index]
  lifecycle {
    postcondition {
      condition = (
        tonumber(split("/", self.cidr_block)[1]) >= tonumber(split("/", var.machine_cidr)[1]) &&
        cidrsubnet("${cidrhost(self.cidr_block, 0)}/${split("/", var.machine_cidr)[1]}", 0, 0) == var.machine_cidr
      )
      error_message = "The existing subnets do not fit: ${self.id} (${self.cidr_block}) is not within ${var.machine_cidr}."
    }
  }
}

locals {
  # ROSA refuses a public subnet for a private cluster, even one that only holds a NAT gateway.
  subnet_ids = concat(var.private_subnet_ids, var.private ? [] : var.public_subnet_ids)
  zones = length(var.availability_zones) > 0 ? var.availability_zones : [
    for subnet in data.aws_subnet.existing : subnet.availability_zone if contains(var.private_subnet_ids, subnet.id)
  ]
}

resource "terraform_data" "subnets_fit" {
  count = length(var.availability_zones) == 0 ? 1 : 0
  lifecycle {
    precondition {
      condition     = length(distinct(data.aws_subnet.existing[*].vpc_id)) == 1 && length(distinct(local.zones)) == length(local.zones)
      error_message = "The existing subnets do not fit: all must be in one VPC, and each private one in a zone of its own."
    }
  }
}
