bin_PROGRAMS += bin/pmon
bin_pmon_SOURCES = \
	pmon/commands.h pmon/compare.c pmon/doctor.c pmon/explain.c pmon/export.c pmon/gather.c \
	pmon/import.c pmon/instrument.c pmon/keygen.c pmon/lab.c pmon/lab_fault.c pmon/main.c \
	pmon/predict.c pmon/resume.c pmon/resume.h pmon/run.c pmon/spool.c \
	pmon/launch/place.c pmon/launch/place.h pmon/launch/rank.c pmon/launch/rank.h \
	pmon/launch/stream_copy.c pmon/launch/stream_copy.h pmon/launch/silence.c pmon/launch/silence.h \
	pmon/launch/stand_ins.c pmon/launch/stand_ins.h pmon/stack.c pmon/tally.c pmon/watch.c \
	pmon/doctor/checks.h pmon/doctor/cluster.c pmon/doctor/host.c pmon/doctor/local.c \
	pmon/doctor/verdicts.c pmon/import/history.c pmon/import/history.h pmon/launch/batch.c \
	pmon/launch/batch.h pmon/launch/download.c pmon/launch/download.h pmon/launch/fetch.c \
	pmon/launch/fetch.h pmon/launch/gather.c pmon/launch/gather.h pmon/launch/host_table.c \
	pmon/launch/host_table.h pmon/launch/inbox.c pmon/launch/inbox.h pmon/launch/job.c \
	pmon/launch/job.h pmon/launch/route_plan.c pmon/launch/route_plan.h \
	pmon/launch/link_log.c pmon/launch/link_log.h pmon/launch/preload.c \
	pmon/launch/preload.h pmon/launch/remote.c pmon/launch/remote.h pmon/launch/sources.c \
	pmon/launch/sources.h pmon/watch/board_reader.c pmon/watch/board_reader.h pmon/watch/daemons.c \
	pmon/watch/daemons.h pmon/watch/lists.c pmon/watch/lists.h pmon/watch/processes.c \
	pmon/watch/processes.h pmon/watch/rows.c pmon/watch/rows.h pmon/watch/run_copy.c \
	pmon/watch/run_copy.h pmon/watch/screen.c pmon/watch/session.c pmon/watch/session.h \
	pmon/watch/stacks.c pmon/watch/stacks.h pmon/watch/steer.c pmon/watch/steer.h \
	pmon/watch/target.c pmon/watch/target.h pmon/watch/unwind.c pmon/watch/unwind.h \
	pmon/watch/watchdog.c pmon/watch/watchdog.h pmon/watch/watcher.c pmon/watch/watcher.h \
	pmon/what_if/answer.c pmon/what_if/answer.h pmon/what_if/live_load.c pmon/what_if/live_load.h \
	pmon/what_if/question.c pmon/what_if/question.h pmon/what_if/sweep.c pmon/what_if/sweep.h \
	pmon/job.c pmon/jobs.c pmon/untraced/picture.c pmon/untraced/picture.h \
	pmon/untraced/records.c pmon/untraced/records.h \
	pmon/untraced/slurm.c pmon/untraced/slurm.h \
	pmon/what_if/sweep_plot.c
bin_pmon_LDADD = $(LAB_LINK) $(INSTRUMENT_LINK) $(CONVERT_LINK) $(ANALYSIS_LINK) $(DRAWING_LINK) loadmon/libloadmon.a $(COMMON_LINK) $(DWARF_LIBS) $(CURSES_LIBS)

# What a job starts on each of its hosts that has no pmond.
samplerdir = $(pkglibdir)
sampler_PROGRAMS = lib/pmon/pmon-sampler
lib_pmon_pmon_sampler_SOURCES = pmon/sampler/main.c pmon/sampler/pinger.c pmon/sampler/pinger.h
lib_pmon_pmon_sampler_LDADD = loadmon/libloadmon.a $(NETPROBE_LINK) $(NETLINK_LIBS) $(HWLOC_LIBS) $(COMMON_LINK)
