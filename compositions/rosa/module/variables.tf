# From the Workspace's varmap.
variable "cluster_name" { type = string }
variable "domain_prefix" { type = string }
variable "role_prefix" { type = string }
variable "region" { type = string }
variable "machine_cidr" { type = string }
variable "service_cidr" { type = string }
variable "pod_cidr" { type = string }
variable "host_prefix" { type = number }
variable "private_subnet_ids" { type = list(string) }
variable "public_subnet_ids" { type = list(string) }
variable "availability_zones" { type = list(string) }
variable "replicas" { type = number }
variable "compute_machine_type" { type = string }
variable "tags" { type = map(string) }

variable "openshift_version" {
  type    = string
  default = null
}

# From the Workspace's env. If they are empty, rhcs generates the credentials.
variable "admin_username" {
  type      = string
  sensitive = true
  default   = ""
}

variable "admin_password" {
  type      = string
  sensitive = true
  default   = ""
}

# Not sent. Tests set it to 0.
variable "pause_seconds" {
  type    = number
  default = 25
}
