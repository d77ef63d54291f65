noinst_LIBRARIES += netprobe/libnetprobe.a
netprobe_libnetprobe_a_SOURCES = \
	netprobe/daemon_network.c netprobe/daemon_network.h netprobe/learning_probe.c \
	netprobe/learning_probe.h netprobe/network.h netprobe/packet.c netprobe/packet.h \
	netprobe/station.c netprobe/station.h netprobe/survey.c netprobe/survey.h \
	netprobe/topology.c netprobe/topology.h netprobe/topology_json.c netprobe/train_probe.c \
	netprobe/train_probe.h netprobe/tree.c netprobe/tree.h
NETPROBE_LINK = netprobe/libnetprobe.a

bin_PROGRAMS += bin/netprobe
bin_netprobe_SOURCES = netprobe/main.c
bin_netprobe_LDADD = $(NETPROBE_LINK) $(COMMON_LINK)
