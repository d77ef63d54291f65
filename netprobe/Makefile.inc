noinst_LIBRARIES += netprobe/libnetprobe.a
netprobe_libnetprobe_a_SOURCES = \
	netprobe/announcement.c netprobe/announcement.h netprobe/changes.c netprobe/changes.h \
	netprobe/flow.c netprobe/flow.h netprobe/job_links.c netprobe/job_links.h netprobe/link_load.c netprobe/link_load.h netprobe/matching.c \
	netprobe/matching.h netprobe/network.c netprobe/network.h netprobe/paths.c netprobe/paths.h \
	netprobe/routing.c netprobe/routing.h netprobe/slow_links.c netprobe/slow_links.h \
	netprobe/topology.c netprobe/topology.h netprobe/topology_json.c netprobe/round_trips.c \
	netprobe/round_trips.h netprobe/watch_plan.c netprobe/watch_plan.h \
	netprobe/witnesses.c netprobe/witnesses.h netprobe/parts.c netprobe/parts.h \
	netprobe/infiniband.c netprobe/infiniband.h \
	netprobe/import/descriptions.c netprobe/import/descriptions.h netprobe/import/ib_tools.c \
	netprobe/import/ib_tools.h netprobe/import/import.c netprobe/import/import.h \
	netprobe/import/slurm_conf.c netprobe/import/slurm_conf.h netprobe/import/subnet.c \
	netprobe/import/subnet.h netprobe/infer/chassis.c netprobe/infer/chassis.h \
	netprobe/infer/depths.c netprobe/infer/depths.h \
	netprobe/infer/cross_traffic.c netprobe/infer/cross_traffic.h netprobe/infer/learning.c \
	netprobe/infer/learning.h netprobe/infer/loads.c netprobe/infer/loads.h \
	netprobe/infer/measure.c netprobe/infer/measure.h netprobe/infer/positions.c \
	netprobe/infer/positions.h netprobe/infer/routers.c netprobe/infer/routers.h \
	netprobe/infer/scheduler.c netprobe/infer/scheduler.h netprobe/infer/shared_queue.c \
	netprobe/infer/shared_queue.h netprobe/infer/survey.c netprobe/infer/survey.h \
	netprobe/infer/timing.c netprobe/infer/timing.h netprobe/infer/to_topology.c \
	netprobe/infer/to_topology.h netprobe/infer/tree.c netprobe/infer/tree.h \
	netprobe/remote/daemon_calls.c netprobe/remote/daemon_calls.h netprobe/remote/daemon_network.c \
	netprobe/remote/daemon_network.h netprobe/remote/frame_calls.c netprobe/remote/frame_calls.h \
	netprobe/remote/meter.c netprobe/remote/meter.h netprobe/remote/packet_calls.c \
	netprobe/remote/packet_calls.h netprobe/remote/participants.c netprobe/remote/participants.h
NETPROBE_LINK = netprobe/libnetprobe.a

if HAVE_DAEMON
noinst_LIBRARIES += netprobe/prober/libprober.a
endif
netprobe_prober_libprober_a_SOURCES = \
	netprobe/prober/echo_server.c netprobe/prober/echo_server.h \
	netprobe/prober/flows.c netprobe/prober/flows.h netprobe/prober/frames.c \
	netprobe/prober/frames.h netprobe/prober/hops.c netprobe/prober/hops.h \
	netprobe/prober/interfaces.c netprobe/prober/interfaces.h netprobe/prober/link_watch.c \
	netprobe/prober/link_watch.h netprobe/prober/lldp_listener.c netprobe/prober/lldp_listener.h \
	netprobe/prober/packet.c netprobe/prober/packet.h netprobe/prober/pings.c \
	netprobe/prober/pings.h netprobe/prober/probe_socket.c netprobe/prober/probe_socket.h \
	netprobe/prober/prober.c netprobe/prober/prober.h netprobe/prober/solicitation.c \
	netprobe/prober/solicitation.h netprobe/prober/traffic.c netprobe/prober/traffic.h
PROBER_LINK = netprobe/prober/libprober.a $(NETPROBE_LINK)

bin_PROGRAMS += bin/netprobe
bin_netprobe_SOURCES = \
	netprobe/command/commands.h netprobe/command/diff.c netprobe/command/load.c \
	netprobe/command/import.c netprobe/command/main.c netprobe/command/map.c \
	netprobe/command/publish.c netprobe/command/publish.h
bin_netprobe_LDADD = $(NETPROBE_LINK) $(COMMON_LINK)
