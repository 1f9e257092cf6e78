#!/bin/sh
# Adds the module to a server's command line, unless that or its config loads it already.
# Everything else is left to the base image's entrypoint.
set -eu

# Prints config files, and those that they include. The depth bound ends a cycle.
config() (
  depth=$1
  shift
  [ "$depth" -lt 16 ] || exit 0
  for file; do
    [ -f "$file" ] || continue
    cat "$file"
    echo
    sed -nE "s/^[[:space:]]*include[[:space:]]+[\"']?([^\"']*[^\"'[:space:]]).*/\1/Ip" "$file" |
      while read -r pattern; do included $((depth + 1)) "$pattern"; done
  done
)

included() (
  IFS=
  # shellcheck disable=SC2086 # An include may be a pattern.
  config "$1" $2
)

# Prints the command line as lines of config.
settings() {
  [ ! -f "${1:-}" ] || config 0 "$1"
  option=
  for word; do
    case $option in
      --include) included 0 "$word" ;;
      --loadmodule) echo "loadmodule $word" ;;
    esac
    # An option and its value may come as one word.
    echo "${word#--}"
    option=$word
  done
}

if command -v valkey-server >/dev/null; then server=valkey-server; else server=redis-server; fi
case ${1:-} in
  -* | *.conf) set -- "$server" "$@" ;;
esac
case ${1:-} in
  *redis-server | *valkey-server)
    # shellcheck disable=SC2086 # Valkey's entrypoint splits these too.
    if ! (shift && settings "$@" ${VALKEY_EXTRA_FLAGS:-}) | grep -qiE '^[[:space:]]*loadmodule[[:space:]].*libvstate'; then
      set -- "$@" --loadmodule /usr/local/lib/vstate/libvstate.so
    fi
    ;;
esac
exec base-entrypoint.sh "$@"
