AC_INIT([holdup], [1.0.0])
AC_CONFIG_SRCDIR([runtime/shared/wire/event_table.h])
AC_CONFIG_AUX_DIR([build-aux])
AC_CONFIG_HEADERS([config.h])
AM_INIT_AUTOMAKE([foreign subdir-objects tar-pax -Wall -Wno-portability])
AM_SILENT_RULES([yes])

AC_CANONICAL_HOST
AS_CASE([$host], [x86_64-*-linux-gnu | aarch64-*-linux-gnu], [],
    [AC_MSG_ERROR([holdup needs Linux with glibc on x86-64 or aarch64, not $host])])

AC_PROG_CC
AM_PROG_AR
AC_PROG_RANLIB

AC_ARG_ENABLE([tools],
    [AS_HELP_STRING([--disable-tools], [build libholdup.so and its headers alone])],
    [], [enable_tools=yes])
AC_ARG_ENABLE([werror], [AS_HELP_STRING([--enable-werror], [treat warnings as errors])])
AC_ARG_ENABLE([sanitizers],
    [AS_HELP_STRING([--enable-sanitizers], [build the tools (not the library) with ASan and UBSan])])
AC_ARG_ENABLE([fuzzers],
    [AS_HELP_STRING([--enable-fuzzers], [the same, and for libFuzzer (needs CC=clang)])])

WARNING_CFLAGS="-Wall -Wextra"
AS_IF([test "$enable_werror" = yes], [WARNING_CFLAGS="$WARNING_CFLAGS -Werror"])
AC_SUBST([WARNING_CFLAGS])
AS_IF([test "$enable_sanitizers" = yes || test "$enable_fuzzers" = yes],
    [SANITIZER_CFLAGS="-fsanitize=address,undefined,float-cast-overflow -fno-sanitize-recover=all"])
AS_IF([test "$enable_fuzzers" = yes],
    [SANITIZER_CFLAGS="$SANITIZER_CFLAGS -fsanitize=fuzzer-no-link"])
AC_SUBST([SANITIZER_CFLAGS])
AM_CONDITIONAL([FUZZERS], [test "$enable_fuzzers" = yes])

# Everything that is missing is named at once, by its Debian package.
missing=
AC_SEARCH_LIBS([dlopen], [dl])
AC_CHECK_HEADER([threads.h], [], [AC_MSG_ERROR([holdup needs glibc 2.28 or newer])])

m4_ifndef([PKG_PROG_PKG_CONFIG],
    [m4_fatal([pkg-config is missing: install it (Debian: pkgconf), and run autogen.sh again])])
PKG_PROG_PKG_CONFIG
AC_CHECK_HEADER([libunwind.h], [], [missing="$missing libunwind-dev"])

AS_IF([test "$enable_tools" = yes], [
    PKG_CHECK_EXISTS([libzstd], [], [missing="$missing libzstd-dev"])
    PKG_CHECK_EXISTS([libdw libelf], [], [missing="$missing libdw-dev"])
    PKG_CHECK_EXISTS([zlib], [], [missing="$missing zlib1g-dev"])
    PKG_CHECK_EXISTS([ncursesw], [], [missing="$missing libncurses-dev"])
    PKG_CHECK_EXISTS([libmicrohttpd], [], [missing="$missing libmicrohttpd-dev"])
    PKG_CHECK_EXISTS([sysprof-capture-4], [], [missing="$missing libsysprof-4-dev"])
    AC_CHECK_LIB([iberty], [rust_demangle], [:], [missing="$missing libiberty-dev"])
])
AS_IF([test -n "$missing"],
    [AC_MSG_ERROR([libraries are missing. On Debian: apt-get install$missing])])

AS_IF([test "$enable_tools" = yes], [
    PKG_CHECK_MODULES([TOOLS], [libzstd libdw libelf zlib ncursesw libmicrohttpd sysprof-capture-4])
    PKG_CHECK_MODULES([CHECK], [check], [have_check=yes], [have_check=no])
])
AM_CONDITIONAL([TOOLS], [test "$enable_tools" = yes])
AM_CONDITIONAL([UNIT_TESTS], [test "$have_check" = yes])

# Debian's pytest belongs to Debian's Python, whichever one comes first in PATH.
AC_ARG_VAR([PYTHON], [the Python that runs the integration tests and the benchmark])
AC_PATH_PROG([PYTHON], [python3], [python3], [/usr/bin:$PATH])

# The installed parts find each other by relative paths, so that the tree may be moved.
relative_path() (
    test "$prefix" != NONE || prefix=$ac_default_prefix
    test "$exec_prefix" != NONE || exec_prefix=$prefix
    eval "from=\"$[1]\" to=\"$[2]\""
    realpath --canonicalize-missing --no-symlinks --relative-to="$from" "$to"
)
AC_DEFINE_UNQUOTED([LIBDIR_FROM_BINDIR], ["$(relative_path "$bindir" "$libdir")"],
    [Where libholdup.so is, seen from the holdup command.])
AC_DEFINE_UNQUOTED([BINDIR_FROM_LIBDIR], ["$(relative_path "$libdir" "$bindir")"],
    [Where the holdup command is, seen from libholdup.so.])
AC_SUBST([INCLUDEDIR_FROM_LIBDIR], [$(relative_path "$libdir" "$includedir")])

AC_CONFIG_FILES([Makefile holdup.pc:preload/holdup.pc.in])
AC_OUTPUT
