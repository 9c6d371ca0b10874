# All that provider-slipway needs on a KV version 2 engine mounted at secret/, below the prefix clusters/.
# It cannot list entries, or reach anything outside the prefix and its twin under slipway-provider/.

# update is needed even for the first version, because the owner mark is written before it.
path "secret/data/clusters/*" {
  capabilities = ["create", "read", "update"]
}

# An admin login is deleted here, so that `vault kv undelete` can bring it back.
path "secret/delete/clusters/*" {
  capabilities = ["update"]
}

# The owner mark lives in the metadata, and deleting the metadata is what removes a grant for good.
path "secret/metadata/clusters/*" {
  capabilities = ["create", "read", "update", "delete"]
}

# The provider's own credential for each cluster, the copy of each cluster's record under _records/, and the index of
# all clusters under _index/. No new cluster is built without them. The credentials are cluster-admin, and the copies
# hold Secrets, so let no other policy cover these paths.
path "secret/data/slipway-provider/clusters/*" {
  capabilities = ["create", "read", "update"]
}

path "secret/metadata/slipway-provider/clusters/*" {
  capabilities = ["create", "read", "update", "delete"]
}
