terraform {
  required_version = ">= 1.5.0"
  required_providers {
    aws  = { source = "hashicorp/aws", version = "6.46.0" }
    rhcs = { source = "terraform-redhat/rhcs", version = "1.7.7" }
  }
}
