#!/bin/sh
# Behaves as the entrypoints of the official images do. The stand-in image sets FLAVOUR.
set -e
server=$FLAVOUR-server

case $1 in -* | *.conf) set -- "$server" "$@" ;; esac
# Redis 8 knows its server by this path, and the others by name, which is less strict.
[ "$(readlink -f "$(command -v "$1")")" = "/usr/local/bin/$server" ] || exec "$@"
if [ "$(id -u)" = 0 ]; then
  chown -R 999 .
  exec /usr/bin/setpriv --reuid 999 --regid 999 --clear-groups "$0" "$@"
fi
umask 0077

# Of the official images only Redis 8 does this, and only Valkey has the extra flags.
for module in /usr/local/lib/redis/modules/*.so; do
  [ -x "$module" ] && set -- "$@" --loadmodule "$module"
done
# shellcheck disable=SC2086
exec "$@" $VALKEY_EXTRA_FLAGS
