#!/bin/sh
# Started as root, become the owner of the working folder, so that what is written there belongs to that user.
set -eu
if [ "$(id -u)" = 0 ]; then
    exec setpriv --reuid "$(stat -c %u .)" --regid "$(stat -c %g .)" --clear-groups -- "$@"
fi
exec "$@"
