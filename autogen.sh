#!/bin/sh
# Generates the lists of files and the configure script. Run it again after adding a file.
# With --list-only, it leaves the rest to make.
set -eu
cd "$(dirname "$0")"

# files FOLDER... FIND_TEST...: what is there, without the products of builds and tests.
files() {
    find "$@" -type f ! -path '*/node_modules/*' ! -path '*/__pycache__/*' ! -path '*/.deps/*' \
        ! -name '*.o' ! -name .dirstamp ! -name '*~' | LC_ALL=C sort
}

# list VARIABLE FOLDER... FIND_TEST...
list() {
    printf '%s =' "$1"
    shift
    files "$@" | while read -r file; do printf ' \\\n\t%s' "${file#./}"; done
    echo
}

# Each folder of runtime/include is installed at the same place under the include directory.
list_public_headers() {
    files runtime -path 'runtime/include/*' | sed 's,/[^/]*$,,' | sort -u | while read -r folder; do
        name=$(echo "$folder" | tr -c 'a-zA-Z\n' _)
        echo "${name}dir = \$(includedir)${folder#runtime/include}"
        list "${name}_HEADERS" "$folder" -maxdepth 1
    done
}

{
    list portable_sources runtime/shared -name '*.[ch]'
    list library_sources preload interpose runtime -name '*.[ch]' ! -path 'runtime/include/*' \
        ! -path 'runtime/shared/*'
    list export_map preload -name libholdup.map
    list tools_sources tools -name '*.[ch]' ! -path 'tools/cli/*' ! -path 'tools/examples/*'
    list cli_sources tools/cli -name '*.[ch]'
    list unit_sources tests/unit -name '*.[ch]'
    list other_files .ci .clang-* .flake8 docs preload tests tools
    list_public_headers
    files preload tools tests -name rules.am | sed 's/^/include /'
} >sources.am.new
cmp -s sources.am.new sources.am || cp sources.am.new sources.am
rm sources.am.new

[ "${1:-}" != --list-only ] || exit 0
if ! command -v autoreconf >/dev/null; then
    echo "autogen.sh: autoreconf is missing. On Debian: apt-get install automake pkgconf" >&2
    exit 1
fi
exec autoreconf --install
