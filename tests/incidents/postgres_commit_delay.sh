#!/usr/bin/env bash
# commit_delay makes each commit sleep while it holds the lock that writes the log.
# Expect: -- 100000 => long_hold XLogFlush sleep
# Expect: -- 0 => not stall long_hold hot_lock
set -u
read -ra wrap <<<"${WRAP:-}"
bin=$(printf '%s\n' /usr/lib/postgresql/*/bin | tail -1)
dir=$(mktemp -dp /tmp) && chmod 777 "$dir" && cd "$dir" || exit 2
trap 'rm -rf "$dir"' EXIT
as_user=()
((EUID)) || as_user=(setpriv --reuid=nobody --regid=nogroup --clear-groups)
client() { "$bin"/psql -h "$dir" -U shop -Atq postgres "$@"; }
"${as_user[@]}" "$bin"/initdb -D data -A trust -U shop --no-sync >/dev/null
"${wrap[@]}" "${as_user[@]}" "$bin"/postgres -D data -k "$dir" -c listen_addresses= \
    -c commit_delay="$1" -c commit_siblings=0 -c fsync=$(($1 > 0)) 2>log &
for _ in {1..200}; do client -c 'select 1' &>/dev/null && break; sleep 0.1; done
client -c 'create table log(n int)'
echo 'insert into log values(1)' >insert.sql
"$bin"/pgbench -h "$dir" -U shop -n -f insert.sql -c 3 -R 100 -L 200 -T 3 postgres
"${as_user[@]}" "$bin"/pg_ctl -D data stop -m fast >/dev/null
wait
