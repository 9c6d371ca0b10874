#!/bin/sh
# Prepares Vault for a hub: the KV engine secret/, the Kubernetes login, a role each for the provider and for teams, and
# a break-glass policy that it gives to nobody.
# Safe to repeat. The vault CLI must be logged in as an administrator.
set -eu

if [ $# -ne 2 ]; then
  echo "Usage: $0 HUB_API_URL HUB_CA_FILE" >&2
  exit 2
fi
policies=$(dirname "$0")
configured=false

# Assigned first, so that a Vault that does not answer ends the script and is not taken for an empty one.
engines=$(vault secrets list)
methods=$(vault auth list)

echo "$engines" | grep -q '^secret/ ' || vault secrets enable -path=secret -version=2 kv
case $(vault read -field=options sys/mounts/secret) in
  *version:2*) ;;
  *)
    echo "secret/ is not a KV version 2 engine. Set Vault up by hand, with $policies/provider-kv1.hcl for version 1." >&2
    exit 1
    ;;
esac

if ! echo "$methods" | grep -q '^kubernetes/ '; then
  vault auth enable kubernetes
elif host=$(vault read -field=kubernetes_host auth/kubernetes/config 2>/dev/null); then
  if [ "$host" != "$1" ]; then
    echo "auth/kubernetes already serves $host. Give this hub a login method of its own, by hand." >&2
    exit 1
  fi
  # A hub that was rebuilt at the same address has a new CA.
  if [ "$(vault read -field=kubernetes_ca_cert auth/kubernetes/config)" = "$(cat "$2")" ]; then
    configured=true
  elif [ "$(vault read -field=token_reviewer_jwt_set auth/kubernetes/config)" = true ]; then
    echo "auth/kubernetes has another CA, and a reviewer token that this would remove. Give it $2 by hand." >&2
    exit 1
  fi
fi
# With no reviewer token, Vault has the hub check each login with the token that was shown, and keeps no credential.
"$configured" ||
  vault write auth/kubernetes/config kubernetes_host="$1" kubernetes_ca_cert=@"$2" disable_local_ca_jwt=true

vault policy write provider-slipway "$policies/provider.hcl"
vault write auth/kubernetes/role/provider-slipway token_policies=provider-slipway token_ttl=1h \
  bound_service_account_namespaces=crossplane-system bound_service_account_names=provider-slipway

vault policy write slipway-break-glass "$policies/break-glass.hcl"

accessor=$(vault read -field=accessor sys/auth/kubernetes)
sed "s/KUBERNETES_ACCESSOR/$accessor/g" "$policies/team.hcl" | vault policy write slipway-team -
vault write auth/kubernetes/role/slipway-team token_policies=slipway-team token_ttl=15m \
  bound_service_account_namespaces='*' bound_service_account_names=cluster-reader
