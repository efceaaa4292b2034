AM_CPPFLAGS = -D_GNU_SOURCE -I$(top_srcdir) -I$(top_srcdir)/runtime/include
# Where Spectre is mitigated, a jump through a table is mispredicted whenever its target changes.
AM_CFLAGS = -std=gnu11 $(WARNING_CFLAGS) -pthread -fno-jump-tables
ARFLAGS = cr

# A rules.am in any folder is included, and may add to these.
EXTRA_DIST = autogen.sh CHANGELOG.md $(other_files)
BUILT_SOURCES =
CLEANFILES =
nodist_libtools_a_SOURCES =

# The shared object is linked as a program: it needs none of libtool's wrappers and .la files.
sharedexecdir = $(libdir)
sharedexec_PROGRAMS = libholdup.so
shared_cflags = $(AM_CFLAGS) -fPIC -fvisibility=hidden -ftls-model=initial-exec -fno-plt \
	-U_FORTIFY_SOURCE -fno-stack-protector -fasynchronous-unwind-tables
shared_ldflags = -shared -Wl,-z,now,-z,nodelete,-z,defs,--as-needed,-soname,$(@F)
libholdup_so_SOURCES = $(library_sources) $(portable_sources)
libholdup_so_CFLAGS = $(shared_cflags)
libholdup_so_LDFLAGS = $(shared_ldflags) $(export_map:%=-Wl,--version-script=$(srcdir)/%)
EXTRA_libholdup_so_DEPENDENCIES = $(export_map)

pkgconfigdir = $(libdir)/pkgconfig
pkgconfig_DATA = holdup.pc

tools_cflags = $(AM_CFLAGS) $(TOOLS_CFLAGS) $(SANITIZER_CFLAGS)
tools_libraries = libtools.a $(TOOLS_LIBS) -liberty -lm

if TOOLS
noinst_LIBRARIES = libtools.a
libtools_a_SOURCES = $(tools_sources) $(portable_sources)
libtools_a_CFLAGS = $(tools_cflags)

bin_PROGRAMS = holdup
holdup_SOURCES = $(cli_sources)
holdup_CFLAGS = $(tools_cflags)
holdup_LDADD = $(tools_libraries)
endif

# One archive for any machine with glibc 2.28 or newer.
portable:
	$(srcdir)/tools/packaging/build-portable portable
.PHONY: portable

# Written by autogen.sh: the lists of files, the public headers, and every rules.am.
include sources.am
