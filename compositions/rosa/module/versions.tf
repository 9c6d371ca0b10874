terraform {
  required_version = ">= 1.5.0"
  required_providers {
    aws  = { source = "hashicorp/aws", version = "~> 6.44" }
    rhcs = { source = "terraform-redhat/rhcs", version = "~> 1.7.7" }
  }
}
