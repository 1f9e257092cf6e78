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

# install_once NAME COMMAND...: prints the folder .tools/NAME, which COMMAND FOLDER fills the first
# time. An install that was cut short is done again.
install_once() {
  local folder
  mkdir -p .tools
  folder=$(cd .tools && pwd -P)/$1
  shift
  if [ ! -e "$folder/.complete" ]; then
    rm -rf "$folder"
    "$@" "$folder" >&2 || fail "couldn't install $folder"
    touch "$folder/.complete"
  fi
  echo "$folder"
}

# from_conda PACKAGE=VERSION [OPTION...] FOLDER
from_conda() {
  have micromamba || fail "micromamba is missing, which installs $1."
  say "Installing $1 from conda-forge into ${*: -1}"
  micromamba create -q -y -c conda-forge "${@:1:$#-1}" -p "${@: -1}"
}

rust_target() {
  case $1 in
    x86_64-gnu | x86_64-musl | aarch64-gnu | aarch64-musl) echo "${1/-/-unknown-linux-}" ;;
    *) fail "no platform $1: expected x86_64-gnu, x86_64-musl, aarch64-gnu or aarch64-musl" ;;
  esac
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
