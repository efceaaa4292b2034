#!/usr/bin/env bash
# Clients keep adding items. With a large limit memcached grows; with a small one it evicts.
# Expect: -- 1024 => steady_growth
# Expect: -- 4 => none
set -u
read -ra wrap <<<"${WRAP:-}"
"${wrap[@]}" memcached -u "$(id -un)" -s "$PWD/socket" -U 0 -t 2 -m "$1" -A &
until [[ -S socket ]]; do sleep 0.05; done
/usr/bin/python3 - <<'END'
import socket, time
client = socket.socket(socket.AF_UNIX)
client.connect("socket")
for batch in range(150):
    client.sendall(b"".join(b"set k%d.%d 0 0 4000 noreply\r\n%s\r\n" % (batch, i, b"x" * 4000)
                            for i in range(100)))
    time.sleep(0.02)
client.sendall(b"shutdown graceful\r\n")
END
wait
rm -f socket
