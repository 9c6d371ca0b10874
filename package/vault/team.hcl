# One policy for all teams: whoever logs in through the Kubernetes method may read the clusters that were claimed in
# the namespace of their service account, and no others.
#
# Replace KUBERNETES_ACCESSOR with the output of: vault read -field=accessor sys/auth/kubernetes

path "secret/data/clusters/{{identity.entity.aliases.KUBERNETES_ACCESSOR.metadata.service_account_namespace}}/*" {
  capabilities = ["read"]
}

path "secret/metadata/clusters/{{identity.entity.aliases.KUBERNETES_ACCESSOR.metadata.service_account_namespace}}/*" {
  capabilities = ["read", "list"]
}
