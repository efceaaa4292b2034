#!/usr/bin/env bash
# git retries while another process's lock file is in the way.
# Expect: -- 2 => stall retries
# Expect: -- 0 => none
set -u
read -ra wrap <<<"${WRAP:-}"
cd "$(mktemp -dp "$PWD")" && git init -q && git -c user.name=a -c user.email=a@b commit -q --allow-empty -m a
touch .git/refs/heads/topic.lock
(sleep "$1" && rm .git/refs/heads/topic.lock) &
sleep 0.1
"${wrap[@]}" git -c core.filesRefLockTimeout=9000 update-ref refs/heads/topic HEAD
wait
