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

debian_mirror() {
  # shellcheck disable=SC2016 # apt expands it.
  apt-get indextargets --no-release-info --format '$(REPO_URI)' | grep -m 1 '/debian/$' ||
    fail "this machine has no Debian mirror among apt's sources."
}

# from_debian ARCHITECTURE PACKAGE[/RELEASE] FOLDER: unpacks a package and all that it needs. apt keeps
# its state in the folder, and installs nothing. Another release comes from this machine's own mirror.
from_debian() {
  local deb state=$3/apt
  local apt=(apt-get -qq -o "APT::Architecture=$1" -o "APT::Architectures=$1" -o "Dir::State=$state"
    -o "Dir::State::status=$state/status" -o "Dir::Cache=$state" -o "APT::Sandbox::User=$(id -un)")
  have apt-get || fail "this needs Debian's apt-get, to download $2 for $1."
  say "Unpacking Debian's $2 for $1 into $3"
  mkdir -p "$state"/{lists,archives}/partial "$3/usr/lib" && ln -s usr/lib "$3/lib" && touch "$state/status" || return
  if [[ $2 == */* ]]; then
    echo "deb [signed-by=/usr/share/keyrings/debian-archive-keyring.gpg] $(debian_mirror) ${2#*/} main" >"$state/sources.list"
    apt+=(-o "Dir::Etc::SourceList=$state/sources.list" -o "Dir::Etc::SourceParts=-")
  fi
  "${apt[@]}" update && "${apt[@]}" install --download-only --yes --no-install-recommends "$2" || return
  for deb in "$state"/archives/*.deb; do
    dpkg-deb --fsys-tarfile "$deb" | tar -x --keep-directory-symlink -C "$3" || return
  done
  rm -r "$state"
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
