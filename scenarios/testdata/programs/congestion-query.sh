# Usage: congestion-query.sh switch|ca OPERATION...
# Runs ibccquery on this host's port, or on the switch at the other end of its cable.
set -e
route=0
[ "$1" = ca ] || route=0,1
shift
lid=$(smpquery -D portinfo $route 0 | sed -n 's/^Lid:\.*//p')
for operation; do ibccquery "$operation" "$lid"; done
