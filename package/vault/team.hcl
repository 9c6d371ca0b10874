# One policy for all teams: whoever logs in through the Kubernetes method may read the grants that were delivered for
# the namespace of their service account, and no others. It covers no admin login: break-glass.hcl does.
#
# Replace KUBERNETES_ACCESSOR with the output of: vault read -field=accessor sys/auth/kubernetes

path "secret/data/clusters/{{identity.entity.aliases.KUBERNETES_ACCESSOR.metadata.service_account_namespace}}/access/*" {
  capabilities = ["read"]
}

path "secret/metadata/clusters/{{identity.entity.aliases.KUBERNETES_ACCESSOR.metadata.service_account_namespace}}/access/*" {
  capabilities = ["read", "list"]
}
