#!/usr/bin/env bash
# gzip, or pigz with its threads, writes to a pipe that is emptied slowly, as a slow disk would.
# Expect: -- gzip slow => stall write
# Expect: -- pigz slow => stall write
# Expect: -- gzip quick => not stall long_hold hot_lock
set -u
read -ra wrap <<<"${WRAP:-}"
head -c 8M /dev/urandom >noise
if [[ $2 == slow ]]; then
    "${wrap[@]}" "$1" -c1 noise | while (($(head -c 256K | wc -c))); do sleep 0.1; done
else
    "${wrap[@]}" "$1" -c noise >/dev/null
fi
