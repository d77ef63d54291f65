noinst_LIBRARIES += loadmon/libloadmon.a
loadmon_libloadmon_a_SOURCES = \
	loadmon/busy_log.c loadmon/busy_log.h loadmon/cgroup.c loadmon/cgroup.h loadmon/cpu_places.c loadmon/cpu_places.h loadmon/facts.c \
	loadmon/facts.h loadmon/merged_sample.c loadmon/merged_sample.h loadmon/hidepid.c loadmon/hidepid.h loadmon/hidden_processes.c loadmon/hidden_processes.h \
	loadmon/history.c loadmon/history.h loadmon/host_stream.c \
	loadmon/host_stream.h loadmon/kernel_files.c loadmon/kernel_files.h loadmon/links.c \
	loadmon/links.h loadmon/metrics.c loadmon/metrics.h loadmon/process_records.c \
	loadmon/process_records.h loadmon/processes.c loadmon/processes.h \
	loadmon/pace.c loadmon/pace.h loadmon/procfs.c loadmon/procfs.h loadmon/prometheus.c loadmon/prometheus.h loadmon/quotas.c \
	loadmon/quotas.h loadmon/rates.c loadmon/rates.h loadmon/rdma.c loadmon/rdma.h \
	loadmon/recent_load.c loadmon/recent_load.h loadmon/rrd_archives.h loadmon/rrd_file.h \
	loadmon/rrdcached.h loadmon/sample.c loadmon/sample.h loadmon/sampler.c \
	loadmon/sampler.h loadmon/sockets.c loadmon/sockets.h \
	loadmon/tcp_reading.c loadmon/tcp_reading.h loadmon/thread_stat.c loadmon/thread_stat.h \
	loadmon/fleet.c loadmon/fleet.h loadmon/link_history.c loadmon/link_history.h loadmon/suspects.c loadmon/suspects.h \
	loadmon/jobs/job_cgroup.c loadmon/jobs/job_cgroup.h \
	loadmon/jobs/job_threads.c loadmon/jobs/job_threads.h \
	loadmon/jobs/losses.c loadmon/jobs/losses.h \
	loadmon/jobs/part.c loadmon/jobs/part.h \
	loadmon/jobs/running_job.c loadmon/jobs/running_job.h \
	loadmon/jobs/tracker.c loadmon/jobs/tracker.h
if HAVE_DAEMON
loadmon_libloadmon_a_SOURCES += loadmon/rrd_file.c loadmon/rrdcached.c
endif
LOADMON_LINK = loadmon/libloadmon.a $(RRD_LIBS) $(NETLINK_LIBS) $(HWLOC_LIBS)

bin_PROGRAMS += bin/loadmon
bin_loadmon_SOURCES = \
	loadmon/command/charts.c loadmon/command/charts.h loadmon/command/commands.h \
	loadmon/command/dashboard.c loadmon/command/dashboard.h loadmon/command/fetch.c \
	loadmon/command/suspects.c loadmon/command/sick_links.c loadmon/command/sick_links.h loadmon/command/graph.c loadmon/command/main.c \
	loadmon/command/query.c loadmon/command/query.h loadmon/command/sample.c \
	loadmon/command/series.c loadmon/command/series.h loadmon/command/span.c \
	loadmon/command/span.h loadmon/command/top.c loadmon/command/who.c
bin_loadmon_LDADD = $(LOADMON_LINK) $(NETPROBE_LINK) $(DRAWING_LINK) $(COMMON_LINK) $(CURSES_LIBS)
