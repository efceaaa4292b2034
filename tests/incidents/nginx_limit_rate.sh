#!/usr/bin/env bash
# nginx serves slowly by its own limit_rate, or at full speed. Its timers are no stall.
# Expect: -- 100k => none
# Expect: -- 0 => none
set -u
read -ra wrap <<<"${WRAP:-}"
head -c 300K /dev/zero >file
cat >nginx.conf <<END
daemon off; worker_processes 2; pid $PWD/pid; events {}
http {
    access_log off; client_body_temp_path $PWD/t; proxy_temp_path $PWD/t; fastcgi_temp_path $PWD/t;
    uwsgi_temp_path $PWD/t; scgi_temp_path $PWD/t;
    server { listen unix:$PWD/socket; root $PWD; limit_rate $1; }
}
END
"${wrap[@]}" /usr/sbin/nginx -e stderr -p "$PWD" -c "$PWD/nginx.conf" &
until [[ -S socket ]]; do sleep 0.05; done
curl -s --unix-socket socket http://localhost/file -o /dev/null
sleep 1
kill -QUIT "$(cat pid)"
wait
rm -f socket
