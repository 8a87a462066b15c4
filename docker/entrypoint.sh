#!/bin/sh
# Started as root, become the owner of the working folder, so that what is written there belongs to that user.
# New privileges are given up here, because Ubuntu's snap Docker cannot start a container with no-new-privileges.
set -eu
if [ "$(id -u)" = 0 ]; then
    exec setpriv --no-new-privs --reuid "$(stat -c %u .)" --regid "$(stat -c %g .)" --clear-groups -- "$@"
fi
exec setpriv --no-new-privs -- "$@"
