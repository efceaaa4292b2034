#!/usr/bin/env bash
# Apache passes requests on to a slow or a quick backend. Its clients keep their connections open.
# Expect: -- 0.3 => stall proxy
# Expect: -- 0 => not stall long_hold hot_lock
set -u
read -ra wrap <<<"${WRAP:-}"
dir=$(mktemp -dp /tmp) && chmod 777 "$dir" && cd "$dir" || exit 2
trap 'rm -rf "$dir"' EXIT
port=$(/usr/bin/python3 -c 'import socket; print(socket.create_server(("127.0.0.1", 0)).getsockname()[1])')
cat >httpd.conf <<END
$(for name in mpm_worker authz_core proxy proxy_http; do
    echo "LoadModule ${name}_module /usr/lib/apache2/modules/mod_$name.so"
done)
ServerName localhost
Listen 127.0.0.1:$port
User nobody
Group nogroup
PidFile pid
ErrorLog log
StartServers 1
ThreadsPerChild 4
MinSpareThreads 1
ProxyPass / unix:$dir/backend|http://localhost/
END
"${wrap[@]}" /usr/sbin/apache2 -d "$dir" -f httpd.conf -DFOREGROUND &
until [[ -s pid ]]; do sleep 0.05; done
/usr/bin/python3 - "$port" "$1" <<'END'
import http.client, http.server, os, socketserver, sys, threading, time
class Backend(http.server.BaseHTTPRequestHandler):
    def do_GET(self):
        time.sleep(float(sys.argv[2]))
        self.wfile.write(b"HTTP/1.0 200 OK\r\nContent-Length: 0\r\n\r\n")
server = socketserver.ThreadingUnixStreamServer("backend", Backend)
os.chmod("backend", 0o777)
threading.Thread(target=server.serve_forever, daemon=True).start()
for _ in range(4):
    client = http.client.HTTPConnection("127.0.0.1", int(sys.argv[1]))
    for _ in range(2):
        client.request("GET", "/")
        client.getresponse().read()
        time.sleep(0.3)
    client.close()
END
kill "$(cat pid)"
wait
