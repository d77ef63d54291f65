noinst_LIBRARIES += pmond/libpmond.a
pmond_libpmond_a_SOURCES = \
	pmond/attach_server.c pmond/attach_server.h pmond/channel.c pmond/channel.h pmond/components.h \
	pmond/config.c pmond/config.h pmond/daemon.h pmond/exporter.c pmond/exporter.h \
	pmond/fd_store.c pmond/fd_store.h pmond/listener.c pmond/listener.h pmond/load_requests.c \
	pmond/load_requests.h pmond/monitor.c pmond/monitor.h pmond/operations.c pmond/operations.h \
	pmond/peers.c pmond/peers.h pmond/privileges.c pmond/privileges.h pmond/probe_requests.c \
	pmond/probe_requests.h pmond/probes.c pmond/probes.h pmond/request.c pmond/request.h \
	pmond/run_requests.c pmond/run_requests.h pmond/runs.c pmond/runs.h pmond/server.c \
	pmond/server.h pmond/service.c pmond/service.h pmond/route_probes.c pmond/route_probes.h \
	pmond/targets.c pmond/targets.h \
	pmond/archive.c pmond/archive.h pmond/held_run.c pmond/held_run.h pmond/held_stream.c \
	pmond/held_stream.h pmond/spool.c pmond/spool.h pmond/watched_links.c pmond/watched_links.h \
	pmond/job_requests.c pmond/job_requests.h pmond/job_store.c pmond/job_store.h \
	pmond/process_watch.c pmond/process_watch.h
PMOND_LINK = pmond/libpmond.a $(LOADMON_LINK) $(PROBER_LINK) $(DAEMON_LIBS) $(NETLINK_LIBS) $(ZSTD_LIBS)

bin_PROGRAMS += bin/pmond
bin_pmond_SOURCES = pmond/main.c
bin_pmond_LDADD = $(PMOND_LINK) $(COMMON_LINK)
