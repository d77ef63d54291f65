bin_PROGRAMS += bin/pmon
bin_pmon_SOURCES = \
	pmon/commands.h pmon/compare.c pmon/explain.c pmon/gather.c pmon/instrument.c \
	pmon/keygen.c pmon/lab.c pmon/lab_fault.c pmon/main.c pmon/predict.c pmon/run.c \
	pmon/tally.c pmon/launch/fetch.c pmon/launch/fetch.h pmon/launch/gather.c \
	pmon/launch/gather.h pmon/launch/inbox.c pmon/launch/inbox.h pmon/launch/job.c \
	pmon/launch/job.h pmon/launch/link_log.c pmon/launch/link_log.h pmon/launch/resume.c \
	pmon/launch/resume.h pmon/launch/roster.c pmon/launch/roster.h pmon/launch/sources.c \
	pmon/launch/sources.h pmon/what_if/answer.c pmon/what_if/answer.h pmon/what_if/live_load.c \
	pmon/what_if/live_load.h pmon/what_if/question.c pmon/what_if/question.h \
	pmon/what_if/sweep.c pmon/what_if/sweep.h pmon/what_if/sweep_plot.c
bin_pmon_LDADD = $(LAB_LINK) $(INSTRUMENT_LINK) $(ANALYSIS_LINK) $(DRAWING_LINK) $(COMMON_LINK) $(DWARF_LIBS)
