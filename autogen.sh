#!/bin/sh
# Generates the list of sources and the configure script. Run it again after adding a file.
set -eu
cd "$(dirname "$0")"

# list VARIABLE FIND_ARGUMENT...
list() {
    printf '%s =' "$1"
    shift
    find "$@" | LC_ALL=C sort | while read -r file; do printf ' \\\n\t%s' "$file"; done
    echo
}

{
    list portable_sources runtime/base runtime/wire runtime/drain -name '*.[ch]'
    list library_sources preload interpose runtime -name '*.[ch]' ! -path 'runtime/include/*' \
        ! -path 'runtime/base/*' ! -path 'runtime/wire/*' ! -path 'runtime/drain/*'
    list tools_sources tools -name '*.[ch]' ! -path 'tools/cli/*' ! -path '*/node_modules/*'
    list cli_sources tools/cli -name '*.[ch]'
    list unit_sources tests/unit -name '*.[ch]'
} >sources.am.new
cmp -s sources.am.new sources.am || cp sources.am.new sources.am
rm sources.am.new

mkdir -p m4
[ "${1:-}" = --list-only ] || exec autoreconf --install
