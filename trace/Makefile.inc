noinst_LIBRARIES += trace/run/librun.a
trace_run_librun_a_SOURCES = \
	trace/format/attach.h trace/format/board.h trace/format/board_file.h trace/format/budget.h \
	trace/run/abbreviations.c trace/run/abbreviations.h trace/run/columns.c trace/run/columns.h \
	trace/run/bridges.c trace/run/bridges.h trace/run/omissions.c trace/run/omissions.h trace/format/load_page.h \
	trace/format/codes.h trace/format/note.h trace/format/records.h trace/run/board_records.c trace/run/board_records.h \
	trace/run/clock_condition.c trace/run/clock_condition.h trace/run/census.h trace/run/collectives.c \
	trace/run/collectives.h trace/run/decode.c trace/run/decode.h trace/run/decode_unmatched.c \
	trace/run/decode_inside.c trace/run/decode_names.c trace/run/decode_stalls.c \
	trace/run/decode_team.c trace/run/team.c trace/run/team.h trace/run/steps.c trace/run/steps.h trace/run/decode_network.c trace/run/decode_network.h \
	trace/run/processes.c trace/run/processes.h trace/run/lacks.c trace/run/lacks.h \
	trace/run/decoder.h trace/run/drift.c trace/run/drift.h trace/run/endings.c \
	trace/run/endings.h trace/run/events.c trace/run/events.h trace/run/filter.c \
	trace/run/filter.h trace/run/implied_waits.c trace/run/implied_waits.h trace/run/load.c \
	trace/run/load.h trace/run/match.c trace/run/match.h trace/run/record.h trace/run/remarks.c trace/run/remarks.h \
	trace/run/run.c trace/run/run.h trace/run/store.c trace/run/store.h trace/run/stream_reader.c \
	trace/run/stream_reader.h trace/run/stream_writer.c trace/run/stream_writer.h \
	trace/run/task_order.c trace/run/task_order.h trace/run/trace.c trace/run/trace.h \
	trace/run/unmatched.h trace/run/unsampled.c trace/run/unsampled.h \
	trace/run/used_network.c trace/run/used_network.h \
	trace/run/walk.c trace/run/walk.h trace/run/index/aggregator.c \
	trace/run/index/aggregator.h trace/run/index/chunk_file.c trace/run/index/chunk_file.h \
	trace/run/index/interval.h trace/run/index/pyramid.h trace/run/index/pyramid_read.c \
	trace/run/index/pyramid_write.c
RUN_LINK = trace/run/librun.a $(NETPROBE_LINK) $(ZSTD_LIBS)

noinst_LIBRARIES += trace/convert/libconvert.a
trace_convert_libconvert_a_SOURCES = \
	trace/convert/losses.c trace/convert/losses.h trace/convert/vocabulary.c \
	trace/convert/vocabulary.h trace/convert/export/csv.c trace/convert/export/export.c \
	trace/convert/export/export.h trace/convert/export/paje.c trace/convert/export/perfetto.c \
	trace/convert/export/playback.c trace/convert/export/playback.h trace/convert/export/sddf.c \
	trace/convert/export/trace_events.c trace/convert/import/builder.c \
	trace/convert/import/builder.h trace/convert/import/import.c trace/convert/import/import.h \
	trace/convert/import/names.h trace/convert/import/packing.c trace/convert/import/paje.c \
	trace/convert/import/paje.h trace/convert/import/paje_links.c \
	trace/convert/import/paje_links.h trace/convert/import/paje_syntax.c \
	trace/convert/import/readers.h trace/convert/import/sddf.c trace/convert/import/sddf_map.c \
	trace/convert/import/sddf_map.h trace/convert/import/sddf_syntax.c \
	trace/convert/import/sddf_syntax.h trace/convert/import/spool.c trace/convert/import/spool.h \
	trace/convert/import/collectives.c trace/convert/import/collectives.h \
	trace/convert/import/notes.c trace/convert/import/notes.h \
	trace/convert/import/sensors.c trace/convert/import/sensors.h
if HAVE_OTF2
trace_convert_libconvert_a_SOURCES += \
	trace/convert/otf2_common.c trace/convert/otf2_common.h trace/convert/export/otf2.c \
	trace/convert/export/otf2_definitions.c trace/convert/export/otf2_writer.h \
	trace/convert/import/otf2.c trace/convert/import/otf2_definitions.c \
	trace/convert/import/otf2_definitions.h trace/convert/import/otf2_events.c \
	trace/convert/import/otf2_events.h
endif
CONVERT_LINK = trace/convert/libconvert.a $(OTF2_LIBS)

mappingdir = $(pkglibdir)
nodist_mapping_DATA = lib/pmon/pmon.sddf-map lib/pmon/pvm.sddf-map
EXTRA_DIST += trace/convert/import/pmon.sddf-map trace/convert/import/pvm.sddf-map
CLEANFILES += $(nodist_mapping_DATA)
lib/pmon/%.sddf-map: trace/convert/import/%.sddf-map
	$(AM_V_GEN)$(MKDIR_P) lib/pmon && cat $< >$@

noinst_LIBRARIES += trace/instrument/libinstrument.a
trace_instrument_libinstrument_a_SOURCES = \
	trace/instrument/c_source.c trace/instrument/c_source.h trace/instrument/command_line.c \
	trace/instrument/command_line.h trace/instrument/compile.c trace/instrument/compile.h \
	trace/instrument/construct.c trace/instrument/construct.h trace/instrument/fortran.h \
	trace/instrument/fortran_constructs.c trace/instrument/fortran_keys.c \
	trace/instrument/fortran_lines.c trace/instrument/fortran_rewrite.c trace/instrument/rules.c \
	trace/instrument/rules.h trace/instrument/source.c trace/instrument/source.h
INSTRUMENT_LINK = trace/instrument/libinstrument.a

if HAVE_LIBCLANG
helperdir = $(pkglibdir)
helper_PROGRAMS = lib/pmon/pmon-parse-c
lib_pmon_pmon_parse_c_SOURCES = trace/instrument/parse_c.c
lib_pmon_pmon_parse_c_CPPFLAGS = $(AM_CPPFLAGS) $(CLANG_CFLAGS)
lib_pmon_pmon_parse_c_LDADD = $(INSTRUMENT_LINK) $(COMMON_LINK) $(CLANG_LIBS)
endif

# Loaded into other people's programs: it needs only libc, exports only its wrappers, and is never
# built with sanitizers.
preloaddir = $(pkglibdir)
preload_PROGRAMS = lib/pmon/libpmon-trace.so lib/pmon/libpmon-memory.so lib/pmon/libpmon-signals.so
lib_pmon_libpmon_signals_so_SOURCES = trace/record/inside/signals.c
lib_pmon_libpmon_signals_so_CFLAGS = $(PRELOAD_CFLAGS)
lib_pmon_libpmon_signals_so_LDFLAGS = -shared -Wl,-z,now
lib_pmon_libpmon_signals_so_LDADD = $(OLD_GLIBC)
lib_pmon_libpmon_memory_so_SOURCES = trace/record/inside/allocators.c
lib_pmon_libpmon_memory_so_CFLAGS = $(PRELOAD_CFLAGS) -fno-builtin
lib_pmon_libpmon_memory_so_LDFLAGS = -shared -Wl,-z,now
lib_pmon_libpmon_memory_so_LDADD = $(OLD_GLIBC)
lib_pmon_libpmon_trace_so_SOURCES = \
	trace/record/connections.c trace/record/connections.h \
	trace/record/exits.c trace/record/file_calls.c trace/record/file_calls.h \
	trace/record/posix_files.c trace/record/stdio_files.c \
	trace/record/launch.c trace/record/launch.h trace/record/openmp.c trace/record/threads.c trace/record/mpi/files.c \
	trace/record/inside/python.c trace/record/inside/python.h trace/record/inside/samples.c \
	trace/record/inside/samples.h trace/record/inside/team.c trace/record/inside/team.h \
	trace/record/writer/file_names.c trace/record/writer/file_names.h trace/record/writer/kernel_text.h \
	trace/record/callers.c trace/record/callers.h trace/record/events.c trace/record/events.h \
	trace/record/notes.c trace/record/patterns.c trace/record/patterns.h trace/record/probes.c \
	trace/record/recording.c trace/record/recording.h trace/record/references.c \
	trace/record/regions.c trace/record/regions.h trace/record/steering.c trace/record/steering.h \
	trace/record/symbols.c trace/record/symbols.h trace/record/thread_metrics.c \
	trace/record/thread_metrics.h trace/record/trimming.c trace/record/trimming.h \
	trace/record/inside/blocks.c trace/record/inside/collectors.h trace/record/inside/faults.c \
	trace/record/inside/inside.c trace/record/inside/inside.h trace/record/inside/interpose.h \
	trace/record/inside/held_samples.h trace/record/inside/modules.c trace/record/inside/modules.h \
	trace/record/inside/meter.c trace/record/mpi/abi.h trace/record/mpi/call.h \
	trace/record/mpi/collectives.c trace/record/mpi/communicators.c \
	trace/record/mpi/communicators.h trace/record/mpi/functions.h trace/record/mpi/library.c \
	trace/record/mpi/library.h trace/record/mpi/lifetime.c trace/record/mpi/messages.c \
	trace/record/mpi/requests.c trace/record/mpi/table.c trace/record/mpi/table.h \
	trace/record/mpi/collective_bytes.c trace/record/mpi/partitions.c \
	trace/record/mpi/standard_abi.c trace/record/mpi/states.c trace/record/mpi/wrappers.c \
	trace/record/containers.c trace/record/containers.h trace/record/writer/old_glibc.h \
	trace/record/launchers.c trace/record/thinning.c trace/record/thinning.h \
	trace/record/progress.c trace/record/progress.h trace/record/writer/attributes.h \
	trace/record/writer/sampler_link.c trace/record/writer/sampler_link.h \
	trace/record/writer/budget.c trace/record/writer/budget.h \
	trace/record/writer/memory_limit.c trace/record/writer/memory_limit.h \
	trace/record/writer/board_writer.c \
	trace/record/writer/board_writer.h trace/record/writer/clock.c trace/record/writer/clock.h \
	trace/record/writer/definitions.c trace/record/writer/definitions.h \
	trace/record/writer/descriptor.c trace/record/writer/descriptor.h trace/record/writer/handoff.c \
	trace/record/writer/handoff.h trace/record/writer/hashing.h \
	trace/record/writer/keep_errno.h trace/record/writer/recorder.c \
	trace/record/writer/recorder.h trace/record/writer/stream.c trace/record/writer/stream.h
if HAVE_PVM
lib_pmon_libpmon_trace_so_SOURCES += trace/record/pvm.c trace/record/pvm_calls.h
endif
PRELOAD_CFLAGS = $(STRICT) -fPIC -fvisibility=hidden
lib_pmon_libpmon_trace_so_CFLAGS = $(PRELOAD_CFLAGS) $(LTO)
lib_pmon_libpmon_trace_so_LDFLAGS = -shared -Wl,-z,defs -Wl,-z,now
lib_pmon_libpmon_trace_so_LDADD = $(OLD_GLIBC)

OLD_GLIBC = trace/record/old/libdl.so.2 trace/record/old/libpthread.so.0
trace/record/old/%: trace/record/old-glibc.sh
	$(AM_V_GEN)$(MKDIR_P) $(@D) && $< $* $@ $(CC)

preload_SCRIPTS = lib/pmon/libpmon-enter.so
lib/pmon/libpmon-enter.so: trace/record/enter.c lib/pmon/libpmon-trace.so
	$(AM_V_CCLD)minor=$$($(OBJDUMP) -p lib/pmon/libpmon-trace.so | sed -n 's/.* GLIBC_2\.\([0-9]*\).*/\1/p' | sort -n | tail -n 1) && \
		$(CC) -I$(top_srcdir) -D_GNU_SOURCE -DLEAST_GLIBC_MINOR=$$minor $(PRELOAD_CFLAGS) -O2 -U_FORTIFY_SOURCE \
		-fno-stack-protector -shared -nostdlib -Wl,-z,initfirst $< -o $@
EXTRA_DIST += trace/record/old-glibc.sh trace/record/enter.c
CLEANFILES += $(OLD_GLIBC) $(preload_SCRIPTS)

# Whatever the libraries' headers declare beyond what is modelled is wrapped too, to say so.
BUILT_SOURCES += trace/record/mpi/unmodelled.h
CLEANFILES += trace/record/mpi/unmodelled.h trace/record/mpi/modelled.txt
MPI_LISTS = trace/record/mpi/unmodelled.sh trace/record/mpi/local-functions.txt trace/record/mpi/later-functions.txt
EXTRA_DIST += $(MPI_LISTS)
trace/record/mpi/modelled.txt: trace/record/mpi/functions.h
	$(AM_V_GEN)$(MKDIR_P) $(@D) && printf '%s\n' '#define X(name, ...) MPI_##name MPI_##name##_c' \
		'MPI_FUNCTIONS(X) MPI_COUNTED_FUNCTIONS(X)' | $(CPP) -P -include $< - | tr -s ' ' '\n' >$@
trace/record/mpi/unmodelled.h: trace/record/mpi/modelled.txt $(MPI_LISTS) Makefile
	$(AM_V_GEN){ echo '#define UNMODELLED_FUNCTIONS(X) \' && \
		{ cat $(top_srcdir)/trace/record/mpi/later-functions.txt && for flags in "$(OPENMPI_CFLAGS)" "$(MPICH_CFLAGS)"; do \
			test -z "$$flags" || printf '#include <mpi.h>\n#ifdef OPEN_MPI\n#include <mpi-ext.h>\n#endif\n' | \
			$(CPP) $$flags -P - | grep -oE '\bint +MPI\w+ *\('; done; } | \
		$(top_srcdir)/trace/record/mpi/unmodelled.sh $< | sed 's/.*/X(&) \\/' && echo; } >$@

if HAVE_OPENMPI
noinst_LIBRARIES += trace/record/mpi/libopenmpi.a
trace_record_mpi_libopenmpi_a_SOURCES = trace/record/mpi/abi.c
trace_record_mpi_libopenmpi_a_CFLAGS = $(PRELOAD_CFLAGS) $(OPENMPI_CFLAGS:-I%=-isystem%)
lib_pmon_libpmon_trace_so_LDADD += trace/record/mpi/libopenmpi.a
endif

if HAVE_MPICH
noinst_LIBRARIES += trace/record/mpi/libmpich.a
trace_record_mpi_libmpich_a_SOURCES = trace/record/mpi/abi.c
trace_record_mpi_libmpich_a_CFLAGS = $(PRELOAD_CFLAGS) $(MPICH_CFLAGS:-I%=-isystem%)
lib_pmon_libpmon_trace_so_LDADD += trace/record/mpi/libmpich.a
endif

# What programs link to mark their own regions. It is static, so that they run where pmon is not.
lib_LIBRARIES = lib/libpmon.a
lib_libpmon_a_SOURCES = trace/api/pmon.c trace/api/constructs.c trace/api/tracer.h
lib_libpmon_a_CFLAGS = $(STRICT) -fPIC
# Apart, or it would take the place of a program's own ThreadSanitizer.
pkglib_LIBRARIES = lib/pmon/libpmon-references.a
lib_pmon_libpmon_references_a_SOURCES = trace/api/references.c
lib_pmon_libpmon_references_a_CFLAGS = $(lib_libpmon_a_CFLAGS)
include_HEADERS = trace/api/pmon.h
pkgconfigdir = $(libdir)/pkgconfig
nodist_pkgconfig_DATA = lib/pkgconfig/pmon.pc
EXTRA_DIST += trace/api/pmon.pc.in
CLEANFILES += lib/pkgconfig/pmon.pc
lib/pkgconfig/pmon.pc: trace/api/pmon.pc.in Makefile
	$(FILL_IN)
