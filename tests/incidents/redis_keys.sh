#!/usr/bin/env bash
# Clients keep adding keys. Without maxmemory redis grows; with it, it evicts and levels off.
# Expect: -- 0 => steady_growth processMultibulkBuffer dictAddRaw
# Expect: --mode light -- 0 => steady_growth processMultibulkBuffer
# Expect: -- 4mb => none
set -u
read -ra wrap <<<"${WRAP:-}"
"${wrap[@]}" redis-server --port 0 --unixsocket "$PWD/socket" --save '' --loglevel warning \
    --maxmemory "$1" --maxmemory-policy allkeys-random &
until [[ -S socket ]]; do sleep 0.05; done
for _ in {1..30}; do
    redis-benchmark -s socket -q -n 4000 -P 16 -c 2 -r 1000000000 -d 200 -t set >/dev/null
    sleep 0.1
done
redis-cli -s socket shutdown nosave
wait
