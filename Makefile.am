ACLOCAL_AMFLAGS = -I m4
AM_CPPFLAGS = -D_GNU_SOURCE -I$(top_srcdir) -I$(top_srcdir)/runtime/include
AM_CFLAGS = -std=gnu11 -Wall -Wextra -pthread
EXTRA_DIST = autogen.sh

# Written by autogen.sh.
include sources.am

lib_LTLIBRARIES = libholdup.la
libholdup_la_SOURCES = $(library_sources) $(portable_sources)
libholdup_la_CFLAGS = $(AM_CFLAGS) -fvisibility=hidden -ftls-model=initial-exec -fno-plt \
	-U_FORTIFY_SOURCE -fno-stack-protector -fasynchronous-unwind-tables
libholdup_la_LDFLAGS = -avoid-version -Wl,-z,now,-z,nodelete,--as-needed

noinst_LIBRARIES = libtools.a
libtools_a_SOURCES = $(tools_sources) $(portable_sources)
libtools_a_CFLAGS = $(AM_CFLAGS) $(TOOLS_CFLAGS)
tools_libraries = libtools.a $(TOOLS_LIBS) -liberty -lm

bin_PROGRAMS = holdup
holdup_SOURCES = $(cli_sources)
holdup_LDADD = $(tools_libraries)

check_PROGRAMS = unit
unit_SOURCES = $(unit_sources)
unit_CFLAGS = $(AM_CFLAGS) $(CHECK_CFLAGS)
unit_LDADD = $(tools_libraries) $(CHECK_LIBS)
TESTS = unit
