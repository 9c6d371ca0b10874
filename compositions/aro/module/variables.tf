# From the Workspace's varmap.
variable "cluster_name" { type = string }
variable "location" { type = string }
variable "resource_group_name" { type = string }
variable "managed_resource_group_name" { type = string }
variable "domain" { type = string }
variable "openshift_version" { type = string }
variable "control_plane_subnet_id" { type = string }
variable "worker_subnet_id" { type = string }
variable "control_plane_vm_size" { type = string }
variable "worker_vm_size" { type = string }
variable "worker_count" { type = number }
variable "worker_disk_size_gb" { type = number }
variable "pod_cidr" { type = string }
variable "service_cidr" { type = string }
variable "api_visibility" { type = string }
variable "ingress_visibility" { type = string }
variable "tags" { type = map(string) }

# The varmap leaves these out while they have their defaults.
variable "outbound_type" {
  type    = string
  default = "Loadbalancer"
}

variable "preconfigured_nsg" {
  type    = bool
  default = false
}

variable "fips" {
  type    = bool
  default = false
}

variable "encryption_at_host" {
  type    = bool
  default = false
}

variable "disk_encryption_set_id" {
  type    = string
  default = null
}

# Keys that have been in `tags` and are no longer.
variable "dropped_tags" {
  type    = list(string)
  default = []
}

# Set until the cluster has been built. Without it no cluster is deleted for a retry, whatever the state says.
variable "first_build" {
  type    = bool
  default = false
}

# From the Workspace's env.
variable "client_id" { type = string }

variable "client_secret" {
  type      = string
  sensitive = true
}

variable "pull_secret" {
  type      = string
  sensitive = true
  default   = ""
}

# Not sent. A person sets it for the `import` command, which cannot work out which updates are due.
variable "importing" {
  type    = bool
  default = false
}

# Not sent. Tests set it to 0.
variable "pause_seconds" {
  type    = number
  default = 25
}
