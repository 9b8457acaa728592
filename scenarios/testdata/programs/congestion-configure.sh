# Holds this host to a quarter of its link behind a key, and has its switch mark at every port but 2.
set -e
lid() { smpquery -D portinfo "$1" 0 | sed -n 's/^Lid:\.*//p'; }
host=$(lid 0) switch=$(lid 0,1)
ibccconfig CongestionKeyInfo "$host" 0x1234 1 0 0
ibccconfig -c 0x1234 CongestionControlTable "$host" 1 0 0:0 0:3
ibccconfig -c 0x1234 CACongestionSetting "$host" 0 0x1 0 0 0 1
ibccconfig -t 5 CACongestionSetting "$host" 0 0x1 0 0 0 0 || echo refused
ibccquery -c 0x1234 CongestionKeyInfo "$host"
ibccconfig SwitchCongestionSetting "$switch" 0x1f 0x0 0x0 15 8 0 0:0 0
ibccconfig SwitchPortCongestionSetting "$switch" 2 1 0 0 8 0
