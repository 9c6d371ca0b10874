# All that provider-slipway needs on a KV version 1 engine mounted at kv/, below the prefix clusters/.

path "kv/clusters/*" {
  capabilities = ["create", "read", "update", "delete"]
}

# The provider's own credential for each cluster, the copy of each cluster's record under _records/, and the index of
# all clusters under _index/. No new cluster is built without them. The credentials are cluster-admin, and the copies
# hold Secrets, so let no other policy cover this path.
path "kv/slipway-provider/clusters/*" {
  capabilities = ["create", "read", "update", "delete"]
}
