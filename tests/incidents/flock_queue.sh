#!/usr/bin/env bash
# Three jobs take turns under one file lock, or each has its own.
# Expect: -- shared => stall lslocks
# Expect: -- own => none
set -u
read -ra wrap <<<"${WRAP:-}"
[[ $1 == shared ]] && names='a a a' || names='a b c'
"${wrap[@]}" sh -c "for name in $names; do flock \$name sleep 1 & done; wait"
