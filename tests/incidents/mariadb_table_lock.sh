#!/usr/bin/env bash
# Three readers wait for a table that another session has locked. With a read lock, that
# session only sits connected.
# Expect: -- write => stall MDL_context|open_table
# Expect: -- read => not stall long_hold hot_lock
set -u
read -ra wrap <<<"${WRAP:-}"
dir=$(mktemp -dp "$PWD")
query() { mariadb --no-defaults -S "$dir/socket" -Ne "$1"; }
mariadb-install-db --no-defaults --datadir="$dir/data" --user="$(id -un)" --skip-test-db &>/dev/null
"${wrap[@]}" /usr/sbin/mariadbd --no-defaults --datadir="$dir/data" --user="$(id -un)" \
    --socket="$dir/socket" --skip-networking 2>"$dir/log" &
for _ in {1..300}; do query 'select 1' &>/dev/null && break; sleep 0.1; done
query 'create database shop; create table shop.stock(n int)'
{ echo "lock tables shop.stock $1;" && sleep 3.5; } | mariadb --no-defaults -S "$dir/socket" &
clients=($!)
sleep 0.5
for _ in 1 2 3; do
    query 'select * from shop.stock' &
    clients+=($!)
done
wait "${clients[@]}"
query shutdown
wait
