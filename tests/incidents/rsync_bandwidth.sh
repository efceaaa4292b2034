#!/usr/bin/env bash
# rsync copies with a bandwidth limit, or without.
# Expect: -- 2000 => stall limit
# Expect: -- 0 => none
set -u
read -ra wrap <<<"${WRAP:-}"
head -c 6M /dev/urandom >from && rm -f to
"${wrap[@]}" rsync --bwlimit="$1" from to
