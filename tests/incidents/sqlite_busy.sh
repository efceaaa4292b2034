#!/usr/bin/env bash
# A writer retries with sleeps while another process keeps a transaction open.
# Expect: -- 2.5 => stall sqlite3_step retries
# Expect: -- 0 => none
set -u
read -ra wrap <<<"${WRAP:-}"
rm -f db && sqlite3 db 'create table t(a)'
{ echo 'begin immediate;' && sleep "$1" && echo 'commit;'; } | sqlite3 db &
sleep 0.3
"${wrap[@]}" sqlite3 db '.timeout 9000' 'insert into t values(1)'
wait
