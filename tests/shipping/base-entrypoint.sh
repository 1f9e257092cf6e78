#!/bin/sh
# Behaves as the entrypoints of the official images do. The stand-in image sets FLAVOUR.
set -e
server=$FLAVOUR-server

case $1 in -* | *.conf) set -- "$server" "$@" ;; esac
if [ "$1" = "$server" ] && [ "$(id -u)" = 0 ]; then
  chown -R 999 .
  exec setpriv --reuid 999 --regid 999 --clear-groups "$0" "$@"
fi
umask 0077

# Of the official images only Redis 8 does this. It makes the other two stand-ins stricter.
for module in /usr/local/lib/redis/modules/*.so; do
  [ "$1" = "$server" ] && [ -x "$module" ] && set -- "$@" --loadmodule "$module"
done
# shellcheck disable=SC2086
exec "$@" $VALKEY_EXTRA_FLAGS
