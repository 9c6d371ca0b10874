# All that provider-slipway needs on a KV version 1 engine mounted at kv/, below the prefix clusters/.

path "kv/clusters/*" {
  capabilities = ["create", "read", "update", "delete"]
}
