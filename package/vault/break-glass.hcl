# The admin login of every cluster, for when all else fails. No limit on grants or sign-on binds whoever has this, so
# give it to a few people, and to no role that a tenant can log in with.
#
# For one team's clusters, write that team's namespace in place of each +.

path "secret/data/clusters/+/aro/*" {
  capabilities = ["read"]
}

path "secret/data/clusters/+/rosa/*" {
  capabilities = ["read"]
}

path "secret/metadata/clusters/+/aro/*" {
  capabilities = ["read", "list"]
}

path "secret/metadata/clusters/+/rosa/*" {
  capabilities = ["read", "list"]
}
