# shellcheck shell=bash
# Shared by the scripts here. Messages go to standard error, so that results can be captured.
set -euo pipefail

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
cd "$root"

say() { echo "$*" >&2; }
fail() { say "error: $*"; exit 1; }
have() { command -v "$1" >/dev/null; }

as_root() {
  if [ "$(id -u)" = 0 ]; then "$@"; else sudo "$@"; fi
}

# apt_install WHAT PACKAGE...
apt_install() {
  local what=$1
  shift
  have apt-get || fail "$what is missing. Install it (Debian calls it: $*) and try again."
  [ "$(id -u)" = 0 ] || have sudo || fail "$what is missing. As root, run: apt-get install $*"
  say "Installing $what: apt-get install $*"
  as_root apt-get update -qq >&2
  # NEEDRESTART_SUSPEND keeps Ubuntu from restarting services afterwards.
  as_root env DEBIAN_FRONTEND=noninteractive NEEDRESTART_SUSPEND=1 \
    apt-get install -y -qq --no-install-recommends "$@" >&2
}

# The command-line client that goes with a server binary.
cli_for() {
  local cli
  for cli in "$(dirname "$1")"/{redis,valkey}-cli redis-cli valkey-cli; do
    command -v "$cli" && return
  done
  fail "redis-cli is missing."
}

# Prints redis.conf.example, with this path for the module.
config_loading() {
  local line
  while IFS= read -r line; do
    case $line in loadmodule*) echo "loadmodule \"$1\"" ;; *) echo "$line" ;; esac
  done <redis.conf.example
}
