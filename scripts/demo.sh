#!/usr/bin/env bash
# Undoes a recorded transaction. Then loads frozen rows, prints the WAL, replays it onto an empty
# copy and compares the two.
# Uses the tools on the PATH, and no server.
set -euo pipefail

fixture=$(realpath "$(dirname "${BASH_SOURCE[0]}")/../fixtures/18.6.tar.zst")
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
cd "$scratch"

# step EXPLANATION COMMAND...
step() {
    printf '\n# %s\n' "$1"
    shift
    local command
    for command in "$@"; do
        printf '$ %s\n' "$command"
        eval "$command" 2>&1
    done
}

tar --zstd -xf "$fixture" base wal
step "A server has left a backup, and its WAL since. Show the history of one row." \
    "walrows --changes -D base -p wal -t heap --where id=7"
xid=$(walrows --changes -D base -p wal -t heap --where id=7 --op update 2>/dev/null | cut -d' ' -f5)
step "Print the SQL that takes that whole update back, and show its head and its guarded statement." \
    "walrows --undo -D base -p wal -x $xid >fix.sql" \
    "head -n 2 fix.sql" \
    "tail -n 9 fix.sql"
step "Make a scratch cluster with one empty table, and keep a copy of it." \
    "walload --init primary --pg-version 18" \
    "cp -a primary replica"
step "Load twelve wide rows, frozen. Five fit on a page." \
    "seq -f \$'%g\\tsome text' 12 >rows.tsv" \
    "walload -D primary --columns 'a int, b char(1500)' --freeze rows.tsv"
step "Print the WAL that the load wrote." \
    "waldump -p primary/pg_wal"
step "Replay it onto the empty copy." \
    "walreplay -D replica -p primary/pg_wal"
step "Compare the heap and its visibility map, byte for byte." \
    "pagediff --exact primary/base/5/16384 replica/base/5/16384" \
    "pagediff --exact primary/base/5/16384_vm replica/base/5/16384_vm"
printf '\nReplay rebuilt the same pages.\n'
