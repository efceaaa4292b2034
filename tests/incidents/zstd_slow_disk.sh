#!/usr/bin/env bash
# zstd writes to a pipe that is emptied slowly, as a slow disk would.
# Expect: -- 0.1 => stall write
# Expect: -- 0 => not long_hold hot_lock steady_growth
set -u
read -ra wrap <<<"${WRAP:-}"
head -c 30M /dev/urandom >noise
"${wrap[@]}" zstd -qc -T2 noise | while (($(head -c 1M | wc -c))); do sleep "$1"; done
