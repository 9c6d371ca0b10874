# The admin login of every cluster, for when all else fails. No limit on grants or sign-on binds whoever has this, so
# give it to a few people, and to no role that a tenant can log in with.
#
# For one team's clusters, write that team's namespace in place of each +.

# Whoever changes the admin password stores the new one.
path "secret/data/clusters/+/aro/*" {
  capabilities = ["read", "update", "patch"]
}

path "secret/data/clusters/+/rosa/*" {
  capabilities = ["read", "update", "patch"]
}

path "secret/metadata/clusters/+/aro/*" {
  capabilities = ["read", "list"]
}

path "secret/metadata/clusters/+/rosa/*" {
  capabilities = ["read", "list"]
}

# Brings back the login of a cluster whose claim was deleted.
path "secret/undelete/clusters/+/aro/*" {
  capabilities = ["update"]
}

path "secret/undelete/clusters/+/rosa/*" {
  capabilities = ["update"]
}
