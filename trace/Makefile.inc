noinst_LIBRARIES += trace/run/librun.a
trace_run_librun_a_SOURCES = \
	trace/format/attach.h trace/format/load_page.h trace/format/records.h trace/run/decode.c \
	trace/run/decode.h trace/run/implied_waits.c trace/run/implied_waits.h trace/run/match.c \
	trace/run/match.h trace/run/retime.c trace/run/retime.h trace/run/run.c trace/run/run.h \
	trace/run/stream_reader.c trace/run/stream_reader.h trace/run/stream_writer.c \
	trace/run/stream_writer.h trace/run/trace.c trace/run/trace.h
RUN_LINK = trace/run/librun.a $(NETPROBE_LINK) $(ZSTD_LIBS)

# Loaded into other people's programs: it needs only libc, exports only its wrappers, and is never
# built with sanitizers.
preloaddir = $(pkglibdir)
preload_PROGRAMS = lib/pmon/libpmon-trace.so
lib_pmon_libpmon_trace_so_SOURCES = \
	trace/record/delivery.c trace/record/delivery.h trace/record/descriptor.c \
	trace/record/descriptor.h trace/record/recorder.c trace/record/recorder.h \
	trace/record/stream.c trace/record/stream.h
if HAVE_PVM
lib_pmon_libpmon_trace_so_SOURCES += trace/record/pvm.c
endif
lib_pmon_libpmon_trace_so_CFLAGS = $(STRICT) -fPIC -fvisibility=hidden
lib_pmon_libpmon_trace_so_LDFLAGS = -shared -Wl,-z,defs -Wl,-z,now
