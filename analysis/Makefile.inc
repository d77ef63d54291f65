noinst_LIBRARIES += analysis/libanalysis.a
analysis_libanalysis_a_SOURCES = \
	analysis/contention.c analysis/contention.h analysis/explain.c analysis/explain.h \
	analysis/open.c analysis/open.h analysis/replay.c analysis/replay.h analysis/tally.c \
	analysis/tally.h analysis/tally_report.c analysis/wording.c analysis/wording.h
ANALYSIS_LINK = analysis/libanalysis.a $(RUN_LINK)
