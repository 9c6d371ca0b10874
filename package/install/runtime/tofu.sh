#!/bin/sh
# Stands first on the Workspace runner's PATH, as `tofu`, and runs the real one. It lets the runner share one copy of
# the plugins, and go on by itself after a run was stopped or took too long. See docs/operating/runner.md.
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

seconds_between_signals=30

# Prints the caller's `--timeout` in seconds. It is 0 for a caller without that flag, such as a person.
runner_timeout() {
  tr '\0=' '\n' 2>/dev/null <"/proc/$PPID/cmdline" | sed -n '/^--timeout$/{n;p;}' | grep -Eo '[0-9.]+[a-z]+' | awk '
    BEGIN { per["w"] = 604800; per["d"] = 86400; per["h"] = 3600; per["m"] = 60; per["s"] = 1; per["ms"] = 0.001 }
    { unit = $0; sub(/[0-9.]+/, "", unit); seconds += $0 * per[unit] }
    END { print int(seconds) }'
}

# Prints the second at which to begin ending the run. At its own timeout the runner can hang for good, without a report.
find_deadline() {
  timeout="$(runner_timeout)" now="$(date +%s)"
  [ "$timeout" -gt 0 ] || return 0
  # The timeout covers all commands of a run, and the runner writes the configuration before the first.
  started="$(stat -c %Y crossplane-provider-config.tf 2>/dev/null || echo 0)"
  # The file is missing or old if the ProviderConfig has no configuration.
  [ $((started + timeout)) -gt "$now" ] || started="$now"
  echo $((started + timeout - 3 * seconds_between_signals))
}

# Slipway knows this failure by its words.
report_timeout() {
  printf "\nError: the run has used up the runner's --timeout\n\n" >&2
}

ensure_time_is_left() {
  if [ -n "$deadline" ] && [ "$(date +%s)" -ge "$deadline" ]; then
    report_timeout
    return 1
  fi
}

# Ends process $2 after $1 seconds, unless USR1 calls it off. OpenTofu saves its state at the first signal, and gives
# up on its plugins at the second.
end_after() {
  set +e
  # Each sleep is in the background, as $!, since a trap would wait for one in the foreground.
  trap '{ kill -s KILL $!; wait; exit; } 2>/dev/null' USR1
  sleep "$1" &
  wait
  report_timeout
  for signal in TERM TERM KILL; do
    kill -s "$signal" "$2" 2>/dev/null
    sleep "$seconds_between_signals" &
    wait
  done
}

# The runner reads a command's output until nothing holds it open, and it reaps no orphans.
call_off_watchdog() {
  kill -s USR1 "$watchdog" 2>/dev/null || true
  wait 2>/dev/null
}

# No signal reaches a command in a subshell. Each is short or only reads, so it may finish and release its lock.
stop_between_commands() {
  trap 'exit 1' TERM
}

# Runs OpenTofu, up to the deadline. The image's `timeout` will not do, since it leaves an orphan each time.
run() {
  if [ -z "$deadline" ]; then
    "$tofu" "$@"
    return
  fi
  ensure_time_is_left || return
  # A watchdog that ran `date` itself could be called off meanwhile, and orphan it.
  seconds_left=$((deadline - $(date +%s)))
  "$tofu" "$@" &
  child=$!
  end_after "$seconds_left" "$child" &
  watchdog=$!
  # A runner that is being stopped signals only this script.
  trap 'kill "$child" && wait "$child" || true; call_off_watchdog; exit 1' TERM
  status=0
  wait "$child" 2>/dev/null || status=$?
  stop_between_commands
  call_off_watchdog
  return "$status"
}

# Prints the addresses that the module marks with a line `# slipway: WORD ADDRESS`.
marked() {
  [ ! -f main.tf ] || sed -n "s/^# slipway: $1 //p" main.tf
}

# Prints the addresses without their indexes. Unlike a pipeline, it fails if the state cannot be read.
addresses_in_state() {
  addresses="$(run state list)" && echo "$addresses" | sed 's/\[.*//'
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
    until flock -n 9; do
      ensure_time_is_left
      sleep 1
    done
  fi
  # A lock file that the module brings is left alone.
  if [ -f .terraform.lock.hcl ] && [ ! -f .lock-file-is-ours ]; then
    run "$@"
    return
  fi
  : >.lock-file-is-ours
  if ! { run "$@" 2>/dev/null && remove_broken_plugins; }; then
    # Ours may name the plugins of an earlier revision of the module, and the selected workspace may have lost its state.
    rm -f .terraform.lock.hcl .terraform/environment
    run "$@"
  fi
  # These checksums were taken from the cache itself. With them, every command would read a gigabyte again.
  [ ! -f .terraform.lock.hcl ] || sed -i '/hashes = \[/,/\]/d' .terraform.lock.hcl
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
  refusal="$(run untaint -no-color -allow-missing terraform_data.none 2>&1)" && return
  case "$(echo "$refusal" | sed -n 's/^ *Who: .*@//p')" in
    "$(uname -n)" | provider-opentofu-* | provider-terraform-*)
      ! is_folder_in_use || return 0
      run force-unlock -force "$(echo "$refusal" | sed -n 's/^ *ID: *//p')" >/dev/null 2>&1 || true
      ;;
  esac
}

# A resource is tainted when a run fails after the cloud has made it. It is sound, and a second one would be refused.
untaint_marked() {
  names="$(marked untaint)"
  [ -n "$names" ] || return 0
  if ! shown="$(run show -no-color 2>&1)"; then
    case "$shown" in
      # A state that another version of a plugin wrote cannot be shown until an apply has converted it.
      *"Failed to marshal state"*) return 0 ;;
    esac
    printf '%s\n' "$shown" >&2
    return 1
  fi
  printf '%s\n' "$shown" | sed -n 's/^# \(.*\): (tainted)$/\1/p' | grep -F "$names" | while read -r address; do
    run untaint -no-color "$address" </dev/null >/dev/null
  done
}

# What goes with its cluster need not be deleted first, which the cloud may refuse.
forget_parts() {
  parts="$(marked forget)"
  [ -n "$parts" ] || return 0
  state="$(addresses_in_state)"
  present="$(echo "$state" | grep -Fx "$parts" | sort -u)"
  # shellcheck disable=SC2086 # These are several addresses, without spaces or brackets.
  [ -z "$present" ] || run state rm -no-color $present >/dev/null
}

# A destroy imports nothing. So this makes a plan with the destroy's variables, and imports the cluster if that plan would.
import_cluster() {
  cluster="$(marked import)"
  [ -n "$cluster" ] || return 1
  for argument; do
    shift
    case "$argument" in -var=* | -var-file=*) set -- "$@" "$argument" ;; esac
  done
  id="$(export TF_VAR_leaving=true && run plan -json -input=false "-target=$cluster" "$@" |
    grep -F "\"addr\":\"$cluster\"" | sed -n 's/.*"importing":{"id":"\([^"]*\)".*/\1/p')"
  [ -n "$id" ] && run import -no-color -input=false "$@" "$cluster" "$id" >/dev/null
}

# Under its own name, the probe would go only after all that depends on it.
destroy_probe() {
  run state mv -no-color "$probe" "${probe}_alone" >/dev/null
  { refusal="$(run "$@" "-target=${probe}_alone" 2>&1 >&3)" && return; } 3>&1
  case "$refusal" in
    # No target is allowed while a `moved` block has not been applied, and no retry would change that.
    *"excluded by targeting"*) may_go_on=true ;;
    *)
      may_go_on=false
      printf '%s\n' "$refusal" >&2
      ;;
  esac
  run state mv -no-color "${probe}_alone" "$probe" >/dev/null
  "$may_go_on"
}

# A run can end before state has its cluster. A plain destroy would leave that running, and take the roles that its
# uninstall needs. The probe is something that the cloud does not delete while such a cluster exists, so it goes first.
account_for_cluster() {
  probe="$(marked probe)" clusters="$(marked cluster)"
  { [ -n "$probe" ] && [ -n "$clusters" ]; } || return 0
  state="$(addresses_in_state)"
  if echo "$state" | grep -qFx "${probe}_alone"; then
    run state mv -no-color "${probe}_alone" "$probe" >/dev/null
  elif ! echo "$state" | grep -qFx "$probe"; then
    return 0
  fi
  ! echo "$state" | grep -qFx "$clusters" || return 0
  # An import brings no timeouts, so the plugin may report an uninstall as done too early. The probe catches that too.
  if import_cluster "$@"; then
    run "$@" "-target=$cluster"
  fi
  destroy_probe "$@"
}

stop_between_commands
deadline="$(find_deadline)"
last_argument=
for last_argument; do :; done
case "${1:-} ${2:-}" in
  "init "*)
    initialise "$@"
    exit
    ;;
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
[ -n "$deadline" ] || exec "$tofu" "$@"
run "$@"
