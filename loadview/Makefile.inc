noinst_LIBRARIES += loadview/libloadview.a
loadview_libloadview_a_SOURCES = \
	loadview/animation.c loadview/figure.c loadview/figure.h loadview/picture.c \
	loadview/picture.h loadview/report.c loadview/report.h loadview/views.c loadview/views.h \
	loadview/charts/addresses.c loadview/charts/charts.c loadview/charts/charts.h \
	loadview/charts/cores.c loadview/charts/counters.c loadview/charts/histogram.c loadview/charts/matrix.c \
	loadview/charts/measures.c loadview/charts/measures.h loadview/charts/overview.c \
	loadview/charts/profile.c loadview/charts/regions.c loadview/charts/regions.h \
	loadview/charts/scatter.c loadview/charts/source.c loadview/charts/surface.c \
	loadview/panels/callouts.c loadview/panels/callouts.h loadview/panels/captions.c \
	loadview/panels/captions.h loadview/panels/cluster.c loadview/panels/cluster.h \
	loadview/panels/known.c loadview/panels/known.h loadview/panels/links.c loadview/panels/links.h \
	loadview/panels/shifts.c loadview/panels/shifts.h \
	loadview/panels/details.c loadview/panels/details.h loadview/panels/messages.c \
	loadview/panels/messages.h loadview/panels/row_layout.c loadview/panels/row_layout.h \
	loadview/panels/states.c loadview/panels/states.h loadview/panels/strips.c \
	loadview/panels/strips.h loadview/panels/timeline.c loadview/panels/timeline.h \
	loadview/query/longest.c loadview/query/longest.h \
	loadview/query/selection.c loadview/query/selection.h loadview/query/totals.c \
	loadview/query/totals.h loadview/query/window.c loadview/query/window.h \
	loadview/viewer/constants.c loadview/viewer/constants.h loadview/viewer/facts.c \
	loadview/viewer/facts.h loadview/viewer/feed.c \
	loadview/viewer/feed.h loadview/viewer/files.h loadview/viewer/page.c loadview/viewer/page.h \
	loadview/viewer/server.c loadview/viewer/server.h loadview/viewer/slice.c \
	loadview/viewer/slice.h
LOADVIEW_LINK = loadview/libloadview.a $(CONFIGVIEW_LINK) $(ANALYSIS_LINK) $(VIEWER_LIBS)

bin_PROGRAMS += bin/loadview
bin_loadview_SOURCES = loadview/main.c
bin_loadview_LDADD = $(LOADVIEW_LINK) $(COMMON_LINK)

# The viewer goes into the program, so that it has no files to find.
WEB_FILES = \
	loadview/web/address.js loadview/web/arrows.js loadview/web/choice.js loadview/web/cluster.js \
	loadview/web/constants.js loadview/web/details.js loadview/web/dom.js \
	loadview/web/findings.js loadview/web/follow.js loadview/web/format.js \
	loadview/web/gestures.js loadview/web/index.html loadview/web/keys.js loadview/web/legend.js \
	loadview/web/main.js loadview/web/measure.js loadview/web/overview.js loadview/web/player.js \
	loadview/web/rows.js loadview/web/ruler.js loadview/web/run.js loadview/web/search.js \
	loadview/web/server.js loadview/web/states.js loadview/web/statistics.js \
	loadview/web/style.css loadview/web/tally.js loadview/web/timeline.js \
	loadview/web/traffic.js loadview/web/types.js loadview/web/view.js
EXTRA_DIST += $(WEB_FILES)
nodist_loadview_libloadview_a_SOURCES = loadview/web_files.c
CLEANFILES += loadview/web_files.c
loadview/web_files.c: $(WEB_FILES) Makefile
	$(AM_V_GEN)$(MKDIR_P) loadview && { \
	  echo '#include "loadview/viewer/files.h"'; echo 'const WebFile web_files[] = {'; \
	  for file in $(WEB_FILES); do \
	    echo "{\"$${file##*/}\", \"\""; \
	    od -An -v -to1 "$(srcdir)/$$file" | $(SED) 's/ /\\/g; s/.*/"&"/'; echo '},'; \
	  done; echo '{0, 0}};'; } >$@.new && mv $@.new $@
