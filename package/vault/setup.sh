#!/bin/sh
# Prepares Vault for a hub: the KV engine secret/, the Kubernetes login, a role each for the provider and for teams, and
# a break-glass policy that it gives to nobody.
# Safe to repeat. The vault CLI must be logged in as an administrator.
#
# With --replace-hub, the Kubernetes login is pointed at this hub even if it serves another, which then loses its login.
set -eu

replace=false
if [ "${1-}" = --replace-hub ]; then
  replace=true
  shift
fi
if [ $# -ne 2 ]; then
  echo "Usage: $0 [--replace-hub] HUB_API_URL HUB_CA_FILE" >&2
  exit 2
fi
case $1 in
  -*)
    echo "$1 is not a known flag, or the hub's address. The only flag is --replace-hub." >&2
    exit 2
    ;;
esac
# Read first, so that a wrong file ends the script before anything is changed.
ca=$(cat "$2")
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
  if [ "$host" = "$1" ] && [ "$(vault read -field=kubernetes_ca_cert auth/kubernetes/config)" = "$ca" ]; then
    configured=true
  elif "$replace"; then
    echo "Pointing auth/kubernetes at $1. The hub that it served at $host can no longer log in."
  elif [ "$host" != "$1" ]; then
    echo "auth/kubernetes already serves $host. If this hub replaces that one, run this again with --replace-hub as" \
      "the first argument. Otherwise, give this hub a login method of its own, by hand." >&2
    exit 1
  # A hub that was rebuilt at the same address has a new CA, and needs no flag unless something would be lost.
  elif [ "$(vault read -field=token_reviewer_jwt_set auth/kubernetes/config)" = true ]; then
    echo "auth/kubernetes has another CA, and a reviewer token that this would remove. If the hub was rebuilt, run" \
      "this again with --replace-hub as the first argument. Otherwise, give it $2 by hand." >&2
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
