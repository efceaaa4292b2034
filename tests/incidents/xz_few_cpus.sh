#!/usr/bin/env bash
# xz compresses on one CPU, with six threads or with one.
# Expect: -- 6 => cpu_starvation
# Expect: -- 1 => not stall long_hold hot_lock steady_growth
set -u
read -ra wrap <<<"${WRAP:-}"
seq 1500000 >numbers
"${wrap[@]}" taskset -c "$(cut -d " " -f 39 /proc/self/stat)" xz -T"$1" --block-size=512K -6 -c numbers >/dev/null
