#!/usr/bin/env bash
# A rate limit on flushes makes writers wait for room in the memtables.
# Expect: -- 4000000 => stall DelayWrite RateLimiter
# Expect: --mode light -- 4000000 => stall DelayWrite RateLimiter
# Expect: -- 0 => not stall long_hold hot_lock lock_held_across_condition_wait
set -u
read -ra wrap <<<"${WRAP:-}"
"${wrap[@]}" db_bench --db="$(mktemp -dp "$PWD")" --benchmarks=fillseq --num=100000 --disable_wal=1 \
    --write_buffer_size=$(($1 ? 1 << 20 : 64 << 20)) --compression_type=none --rate_limiter_bytes_per_sec="$1"
