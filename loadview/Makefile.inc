noinst_LIBRARIES += loadview/libloadview.a
loadview_libloadview_a_SOURCES = \
	loadview/captions.c loadview/captions.h loadview/cluster.c loadview/cluster.h \
	loadview/messages.c loadview/messages.h loadview/picture.c loadview/picture.h \
	loadview/scene.c loadview/scene.h loadview/states.c loadview/states.h loadview/strips.c \
	loadview/strips.h loadview/timeline.c loadview/timeline.h
LOADVIEW_LINK = loadview/libloadview.a $(CONFIGVIEW_LINK) $(ANALYSIS_LINK)

bin_PROGRAMS += bin/loadview
bin_loadview_SOURCES = loadview/main.c
bin_loadview_LDADD = $(LOADVIEW_LINK) $(COMMON_LINK)
