# All that provider-slipway needs on a KV version 2 engine mounted at secret/, below the prefix clusters/.
# It cannot list entries, or reach anything outside the prefix.

# update is needed even for the first version, because the owner mark is written before it.
path "secret/data/clusters/*" {
  capabilities = ["create", "read", "update"]
}

# The owner mark lives in the metadata, and deleting the metadata is what removes every version.
path "secret/metadata/clusters/*" {
  capabilities = ["create", "read", "update", "delete"]
}
