# The build tree has the shape of an installation (bin/, lib/pmon/), so the programs find each
# other and the trace library in both.

PATHS = -DBINDIR='"$(bindir)"' -DPKGLIBDIR='"$(pkglibdir)"' -DSYSCONFDIR='"$(sysconfdir)"' \
	-DLOCALSTATEDIR='"$(localstatedir)"'
LIBRARY_FLAGS = $(BASE_CFLAGS) $(DRAW_CFLAGS) $(NETLINK_CFLAGS) $(HWLOC_CFLAGS) $(RRD_CFLAGS) $(DAEMON_CFLAGS) \
	$(VIEWER_CFLAGS) $(ZSTD_CFLAGS) $(DWARF_CFLAGS) $(CMOCKA_CFLAGS)
STRICT = -std=c11 -Wall -Wextra -Wshadow -Wformat=2 -Wstrict-prototypes -Wmissing-prototypes \
	-Wvla -Wno-unused-parameter $(WERROR)

# With these, the compiler warns of anything that the oldest supported GLib lacks.
OLDEST = -DGLIB_VERSION_MIN_REQUIRED=GLIB_VERSION_2_68 -DGLIB_VERSION_MAX_ALLOWED=GLIB_VERSION_2_68

AM_CPPFLAGS = -I$(top_srcdir) -D_GNU_SOURCE $(PATHS) $(OLDEST) $(LIBRARY_FLAGS:-I%=-isystem%)
AM_CFLAGS = $(STRICT) $(SANITIZERS)
AM_LDFLAGS = -Wl,--as-needed
ARFLAGS = cr

bin_PROGRAMS =
check_PROGRAMS =
noinst_LIBRARIES =
CLEANFILES =
BUILT_SOURCES =
EXTRA_DIST = CHANGELOG.md README.md autogen.sh bench debian docs pmon.spec scripts .ci .clang-format .clang-tidy \
	.shellcheckrc eslint.config.js package.json package-lock.json tsconfig.json

include common/Makefile.inc
include draw/Makefile.inc
include loadmon/Makefile.inc
include netprobe/Makefile.inc
if HAVE_DAEMON
include pmond/Makefile.inc
endif
include trace/Makefile.inc
include analysis/Makefile.inc
include configview/Makefile.inc
include loadview/Makefile.inc
include lab/Makefile.inc
include pmon/Makefile.inc
if WITH_EXAMPLES
include examples/Makefile.inc
endif
include etc/Makefile.inc
include tests/Makefile.inc

# Each program writes its own man page, from the text of its --help.
nodist_man1_MANS = $(bin_PROGRAMS:bin/%=man/%.1)
CLEANFILES += $(nodist_man1_MANS)
man/%.1: bin/%
	$(AM_V_GEN)$(MKDIR_P) man && $< --help-man >$@.new && mv $@.new $@

# tidy/FILE.c.passed spares FILE.c another run of clang-tidy, until it, a header or a setting changes.
TIDY_FLAGS = -I. $(DEFS) $(AM_CPPFLAGS) $(CLANG_CFLAGS) $(OPENMPI_CFLAGS:-I%=-isystem%) -I$(top_srcdir)/trace/api -std=c11 \
	-Xclang -analyzer-config -Xclang max-nodes=$(or $(TIDY_NODES),75000)
tidy/%.passed: % tidy/settings | $(BUILT_SOURCES)
	@$(MKDIR_P) $(@D) && rm -f $@ && touch $@.new
	clang-tidy --quiet $< -- $(TIDY_FLAGS) -Wp,-dependency-file,tidy/$*.d,-MT,$@,-MP,-sys-header-deps
	@mv $@.new $@
tidy/settings: FORCE
	@$(MKDIR_P) tidy && { echo $(TIDY_FLAGS) && clang-tidy --version && cat $(top_srcdir)/.clang-tidy; } >$@.new
	@cmp -s $@.new $@ || mv $@.new $@
-include $(patsubst %.passed,%.d,$(filter tidy/%.passed,$(MAKECMDGOALS)))

programs: $(bin_PROGRAMS) $(sampler_PROGRAMS)
test-programs: $(check_PROGRAMS)
.PHONY: FORCE programs test-programs
