noinst_LIBRARIES += configview/libconfigview.a
configview_libconfigview_a_SOURCES = \
	configview/dot.c configview/dot.h configview/layout.c configview/layout.h \
	configview/legend.c configview/legend.h configview/map.c configview/map.h configview/marks.c \
	configview/marks.h configview/page.c configview/page.h configview/slurm.c configview/slurm.h \
	configview/cables.c configview/cables.h configview/tiered_layout.c configview/tiered_layout.h \
	configview/places.h configview/tiers.c configview/tiers.h
CONFIGVIEW_LINK = configview/libconfigview.a $(DRAWING_LINK) $(NETPROBE_LINK)

bin_PROGRAMS += bin/configview
bin_configview_SOURCES = configview/main.c
bin_configview_LDADD = $(CONFIGVIEW_LINK) $(COMMON_LINK)
