# All that provider-slipway needs on a KV version 1 engine mounted at kv/, below the prefix clusters/.

path "kv/clusters/*" {
  capabilities = ["create", "read", "update", "delete"]
}

# The provider's own credential for each cluster. It is cluster-admin there, so let no other policy cover this path.
path "kv/slipway-provider/clusters/*" {
  capabilities = ["create", "read", "update", "delete"]
}
