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
# Empty for subnets that Slipway did not make: AWS is asked then.
variable "availability_zones" { type = list(string) }
variable "replicas" { type = number }
variable "compute_machine_type" { type = string }
variable "tags" { type = map(string) }

# Each default is what the first revision of this module did.
variable "classic" {
  type    = bool
  default = false
}

variable "private" {
  type    = bool
  default = false
}

variable "private_ingress" {
  type    = bool
  default = false
}

variable "zero_egress" {
  type    = bool
  default = false
}

variable "fips" {
  type    = bool
  default = false
}

variable "etcd_encryption" {
  type    = bool
  default = false
}

variable "require_imds_v2" {
  type    = bool
  default = false
}

variable "kms_key_arn" {
  type    = string
  default = null
}

variable "etcd_kms_key_arn" {
  type    = string
  default = null
}

variable "billing_account" {
  type    = string
  default = null
}

variable "permissions_boundary" {
  type    = string
  default = null
}

variable "worker_disk_size" {
  type    = number
  default = null
}

# Read once, for the install. A later edit upgrades nothing.
variable "openshift_version" {
  type    = string
  default = null
}

# Wins over openshift_version, and an edit upgrades the cluster.
variable "wanted_version" {
  type    = string
  default = null
}

variable "acknowledged_upgrade" {
  type    = string
  default = null
}

variable "channel" {
  type    = string
  default = null
}

# rhcs cannot change channel and version in one run. While this is set, the version waits.
variable "channel_pending" {
  type    = bool
  default = false
}

# Set until the cluster exists. It lets a run that was killed be taken up again.
variable "first_build" {
  type    = bool
  default = false
}

# Only an empty string takes a value away again.
variable "proxy" {
  type = object({
    http_proxy              = optional(string)
    https_proxy             = optional(string)
    no_proxy                = optional(string)
    additional_trust_bundle = optional(string)
  })
  default = null
}

# By their names in ROSA. subnet is a place in private_subnet_ids; a Classic pool without one spans all zones.
variable "machine_pools" {
  type = map(object({
    size     = string
    disk     = number
    subnet   = optional(number)
    spot     = optional(bool)
    replicas = optional(number)
    min      = optional(number)
    max      = optional(number)
    labels   = optional(map(string))
    taints   = optional(list(object({ key = string, value = string, effect = string })))
  }))
  default = {}
}

# The pools that a hosted cluster was born with, to be upgraded. Taking a name out deletes that pool.
variable "default_pools" {
  type    = set(string)
  default = []
}

variable "sign_on" {
  type = object({
    name         = string
    issuer       = string
    client_id    = string
    extra_scopes = optional(list(string))
    ca           = optional(string)
    claims = object({
      email              = optional(list(string))
      groups             = optional(list(string))
      name               = optional(list(string))
      preferred_username = optional(list(string))
    })
  })
  default = null
}

# The addresses that the last run of a first build could not create, because their names were taken.
variable "taken" {
  type    = set(string)
  default = []
}

# Set by the runner's script, when it asks before a destroy whether there is a cluster to import.
variable "leaving" {
  type    = bool
  default = false
}

# From the Workspace's env. If they are empty, the module generates the credentials.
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

variable "sign_on_client_secret" {
  type      = string
  sensitive = true
  default   = ""
}

# Not sent. Tests set it to 0.
variable "pause_seconds" {
  type    = number
  default = 25
}
