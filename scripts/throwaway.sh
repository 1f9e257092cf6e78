# shellcheck shell=bash
# Starts a server from redis.conf.example, in a temporary folder, until the calling script ends.

# start_server SERVER PORT: sets $pid and $cli. Port 0 leaves only the socket that redis() uses.
start_server() {
  local server module
  server=$(scripts/server "$1")
  module=$(scripts/build)
  cli=$(cli_for "$server")
  dir=$(mktemp -d)
  config_loading "$module" >"$dir/redis.conf"
  "$server" "$dir/redis.conf" --bind 127.0.0.1 --port "$2" --unixsocket "$dir/socket" --dir "$dir" >"$dir/log" 2>&1 &
  pid=$!
  trap 'kill "$pid" 2>/dev/null || true; wait; rm -rf "$dir"' EXIT
  trap 'exit 0' INT TERM
  until [ "$(redis PING 2>/dev/null)" = PONG ]; do
    kill -0 "$pid" 2>/dev/null || fail "the server didn't start: $(cat "$dir/log")"
    sleep 0.05
  done
}

redis() { "$cli" -s "$dir/socket" "$@"; }
