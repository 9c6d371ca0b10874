#!/bin/sh
# Stands first on the Workspace runner's PATH, as `tofu`, and ends by running the real one. It lets the runner share
# one copy of the plugins, and go on by itself after it was stopped in the middle of a run. See docs/runner.md.
set -eu

PATH="${PATH#*:}"
tofu="$(basename "$0")"

# The runner's own plugin cache lets no Workspace start while another is being built, so it stays off.
# Without the second variable, a Workspace that has no lock file yet would download every plugin again.
export TF_PLUGIN_CACHE_DIR="${XP_TF_DIR:-/tofu}/plugin-cache"
export TF_PLUGIN_CACHE_MAY_BREAK_DEPENDENCY_LOCK_FILE=1
[ -d "$TF_PLUGIN_CACHE_DIR" ] || mkdir -p "$TF_PLUGIN_CACHE_DIR"

# OpenTofu 1.10 retries Azure's refusal of a login for 450 seconds. Its default limit of 300 would hide an expired secret.
export ARM_TIMEOUT_SECONDS="${ARM_TIMEOUT_SECONDS:-600}"

# Prints the addresses that the module marks with a line `# slipway: WORD ADDRESS`.
marked() {
  [ ! -f main.tf ] || sed -n "s/^# slipway: $1 //p" main.tf
}

# A plugin whose unpacking was cut short looks installed. A whole one, run by hand, says that it is a plugin.
remove_broken_plugins() {
  are_whole=true
  for plugin in .terraform/providers/*/*/*/*/*/terraform-provider-*; do
    if [ -f "$plugin" ] && ! "$plugin" 2>&1 </dev/null | grep -qi plugin; then
      rm -f "$plugin"
      are_whole=false
    fi
  done
  "$are_whole"
}

initialise() {
  # A backend's block may hold credentials, and their rotation must not count as a move of the state.
  set -- "$@" -reconfigure
  # Unlike OpenTofu, Terraform does not lock its plugin cache.
  if [ "$tofu" = terraform ]; then
    exec 9>"$TF_PLUGIN_CACHE_DIR.lock"
    flock 9
  fi
  # A lock file that the module brings is left alone.
  if [ -f .terraform.lock.hcl ] && [ ! -f .lock-file-is-ours ]; then
    exec "$tofu" "$@"
  fi
  : >.lock-file-is-ours
  if ! { "$tofu" "$@" 2>/dev/null && remove_broken_plugins; }; then
    # Ours may name the plugins of an earlier revision of the module, and the selected workspace may have lost its state.
    rm -f .terraform.lock.hcl .terraform/environment
    "$tofu" "$@"
  fi
  # These checksums were taken from the cache itself. With them, every command would read a gigabyte again.
  [ ! -f .terraform.lock.hcl ] || sed -i '/hashes = \[/,/\]/d' .terraform.lock.hcl
  exit 0
}

# A person may be running a command here, with `kubectl exec`.
is_folder_in_use() {
  for process in /proc/[0-9]*; do
    [ "$(readlink "$process/cwd")" = "$(pwd -P)" ] || continue
    [ "$(basename "$(readlink "$process/exe")")" != "$tofu" ] || return 0
  done
  return 1
}

# The runner never runs two commands for one Workspace, and only one runner leads. So a lock that a runner holds now
# was left by a run that is dead. Anybody else's lock stays.
release_stale_lock() {
  # This changes nothing. It is the cheapest command that takes the lock, and so shows who holds it.
  refusal="$("$tofu" untaint -no-color -allow-missing terraform_data.none 2>&1)" && return
  case "$(echo "$refusal" | sed -n 's/^ *Who: .*@//p')" in
    "$(uname -n)" | provider-opentofu-* | provider-terraform-*)
      ! is_folder_in_use || return 0
      "$tofu" force-unlock -force "$(echo "$refusal" | sed -n 's/^ *ID: *//p')" >/dev/null 2>&1 || true
      ;;
  esac
}

# A resource is tainted when a run fails after the cloud has made it. It is sound, and a second one would be refused.
untaint_marked() {
  names="$(marked untaint)"
  [ -n "$names" ] || return 0
  "$tofu" show -no-color 2>/dev/null | sed -n 's/^# \(.*\): (tainted)$/\1/p' | grep -F "$names" | while read -r address; do
    "$tofu" untaint "$address" </dev/null >/dev/null 2>&1 || true
  done
}

# What goes with its cluster need not be deleted first, which the cloud may refuse.
forget_parts() {
  parts="$(marked forget)"
  [ -n "$parts" ] || return 0
  present="$("$tofu" state list | sed 's/\[.*//' | grep -Fx "$parts" | sort -u)"
  # shellcheck disable=SC2086 # These are several addresses, without spaces or brackets.
  [ -z "$present" ] || "$tofu" state rm -no-color $present >/dev/null
}

# A destroy imports nothing. So this makes a plan with the destroy's variables, and imports the cluster if that plan would.
import_cluster() {
  cluster="$(marked import)"
  [ -n "$cluster" ] || return 1
  for argument; do
    shift
    case "$argument" in -var=* | -var-file=*) set -- "$@" "$argument" ;; esac
  done
  id="$(TF_VAR_leaving=true "$tofu" plan -json -input=false "-target=$cluster" "$@" |
    grep -F "\"addr\":\"$cluster\"" | sed -n 's/.*"importing":{"id":"\([^"]*\)".*/\1/p')"
  [ -n "$id" ] && "$tofu" import -no-color -input=false "$@" "$cluster" "$id" >/dev/null
}

# Under its own name, the probe would go only after all that depends on it.
destroy_probe() {
  "$tofu" state mv -no-color "$probe" "${probe}_alone" >/dev/null
  { refusal="$("$tofu" "$@" "-target=${probe}_alone" 2>&1 >&3)" && return; } 3>&1
  "$tofu" state mv -no-color "${probe}_alone" "$probe" >/dev/null
  case "$refusal" in
    # No target is allowed while a `moved` block has not been applied, and no retry would change that.
    *"excluded by targeting"*) return 0 ;;
  esac
  printf '%s\n' "$refusal" >&2
  return 1
}

# A run can end before state has its cluster. A plain destroy would leave that running, and take the roles that its
# uninstall needs. The probe is something that the cloud does not delete while such a cluster exists, so it goes first.
account_for_cluster() {
  probe="$(marked probe)" clusters="$(marked cluster)"
  { [ -n "$probe" ] && [ -n "$clusters" ]; } || return 0
  state="$("$tofu" state list)"
  state="$(echo "$state" | sed 's/\[.*//')"
  if echo "$state" | grep -qFx "${probe}_alone"; then
    "$tofu" state mv -no-color "${probe}_alone" "$probe" >/dev/null
  elif ! echo "$state" | grep -qFx "$probe"; then
    return 0
  fi
  ! echo "$state" | grep -qFx "$clusters" || return 0
  # An import brings no timeouts, so the plugin may report an uninstall as done too early. The probe catches that too.
  if import_cluster "$@"; then
    "$tofu" "$@" "-target=$cluster"
  fi
  destroy_probe "$@"
}

last_argument=
for last_argument; do :; done
case "${1:-} ${2:-}" in
  "init "*) initialise "$@" ;;
  "apply "*)
    release_stale_lock
    untaint_marked
    ;;
  "destroy "*)
    release_stale_lock
    forget_parts
    account_for_cluster "$@"
    ;;
  # The runner selects the workspace before every run, which costs as much as reading its state.
  "workspace select") [ "$(cat .terraform/environment 2>/dev/null)" != "$last_argument" ] || exit 0 ;;
  "workspace delete") (export TF_WORKSPACE="$last_argument" && release_stale_lock) ;;
esac
exec "$tofu" "$@"
