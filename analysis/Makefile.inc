noinst_LIBRARIES += analysis/libanalysis.a
analysis_libanalysis_a_SOURCES = \
	analysis/causes/baseline.c analysis/causes/baseline.h analysis/causes/blame.c \
	analysis/causes/blame.h analysis/model/coarse.c analysis/model/coarse.h \
	analysis/model/coarse_fit.c analysis/model/coarse_fit.h analysis/replay/coarse_replay.c \
	analysis/replay/coarse_replay.h analysis/causes/cause.h analysis/causes/communication.c \
	analysis/causes/cpu_claims.c analysis/causes/cpu_claims.h analysis/causes/cpu_contention.c \
	analysis/causes/cpu_steal.c analysis/causes/cpu_throttle.c analysis/causes/dead_task.c \
	analysis/causes/evidence.c analysis/causes/evidence.h analysis/causes/facts.c \
	analysis/causes/facts.h analysis/causes/host_delays.c analysis/causes/host_delays.h \
	analysis/causes/imbalance.c analysis/causes/io_wait.c analysis/causes/late_messages.c \
	analysis/causes/latency.c analysis/causes/link_blame.c analysis/causes/link_blame.h \
	analysis/causes/link_contention.c analysis/causes/link_fit.c analysis/causes/link_fit.h \
	analysis/causes/map_faults.c analysis/causes/map_faults.h analysis/causes/oversubscription.c \
	analysis/causes/packet_loss.c analysis/causes/paging.c analysis/causes/path_signs.c \
	analysis/causes/path_signs.h analysis/causes/port_signs.c analysis/causes/port_signs.h \
	analysis/causes/path_cell.c analysis/causes/path_cell.h analysis/causes/probe_signs.c analysis/causes/probe_signs.h \
	analysis/causes/serialisation.c analysis/causes/slow_link.c \
	analysis/causes/suspended.c analysis/causes/table.c analysis/causes/table.h \
	analysis/causes/unexplained.c \
	analysis/causes/binding.c analysis/causes/crowding.c analysis/causes/crowding.h analysis/causes/file_io.c \
	analysis/causes/idle_threads.c analysis/causes/slow_cpu.c analysis/causes/slow_work.c analysis/causes/exposure.c analysis/causes/exposure.h \
	analysis/causes/slow_work.h analysis/causes/startup.c analysis/explain/summary.c analysis/explain/summary.h \
	analysis/model/cpu_layout.c analysis/model/cpu_layout.h analysis/model/file_use.c analysis/model/file_use.h \
	analysis/model/link_use.c analysis/model/link_use.h analysis/model/time_split.c analysis/model/time_split.h analysis/tally/report_node.c \
	analysis/explain/checks.c analysis/explain/checks.h \
	analysis/explain/compare.c analysis/explain/compare.h analysis/explain/diagnosis.c \
	analysis/explain/diagnosis.h analysis/explain/explain.c analysis/explain/explain.h \
	analysis/explain/inside.c analysis/explain/inside.h analysis/explain/pricing.c \
	analysis/explain/pricing.h analysis/explain/victims.c analysis/explain/victims.h \
	analysis/explain/wording.c analysis/explain/wording.h analysis/index/builder.h \
	analysis/index/cache.c analysis/index/cache.h analysis/index/index.c analysis/index/index.h \
	analysis/index/load_tracks.c analysis/index/metadata.c analysis/index/metadata.h \
	analysis/index/task_tracks.c analysis/index/worker_tracks.c analysis/live/blockers.c analysis/live/blockers.h \
	analysis/live/hangs.c analysis/live/hangs.h analysis/live/matching.c analysis/live/matching.h \
	analysis/live/mismatch.c analysis/live/mismatch.h analysis/live/slowdowns.c \
	analysis/live/slowdowns.h analysis/live/snapshot.c analysis/live/snapshot.h \
	analysis/live/status.c analysis/live/status.h analysis/live/status_document.c \
	analysis/live/status_document.h analysis/live/wait_graph.c analysis/live/wait_graph.h \
	analysis/live/wording.c analysis/live/wording.h analysis/memory/address_space.c \
	analysis/memory/address_space.h analysis/memory/lines.c analysis/memory/lines.h \
	analysis/memory/memory.c analysis/memory/memory.h analysis/memory/objects.h \
	analysis/memory/report.c analysis/model/calibrate.c analysis/model/calibrate.h \
	analysis/model/collectives.c analysis/model/collectives.h analysis/model/critical_path.c \
	analysis/model/critical_path.h analysis/model/delays.h analysis/model/fabric.c \
	analysis/model/fabric.h analysis/model/flows.c analysis/model/flows.h analysis/model/foreign.c \
	analysis/model/foreign.h analysis/model/job.c analysis/model/job.h analysis/model/model.c \
	analysis/model/model.h analysis/model/rest.h analysis/model/rest_fit.c \
	analysis/model/rest_fit.h analysis/model/routes.c analysis/model/routes.h \
	analysis/model/servers.c analysis/model/servers.h analysis/open.c analysis/open.h \
	analysis/predict/change.h analysis/predict/placement.c analysis/predict/placement.h \
	analysis/predict/predict.c analysis/predict/predict.h analysis/predict/setup.c \
	analysis/predict/setup.h analysis/prose.c analysis/prose.h analysis/replay/arrivals.c \
	analysis/replay/arrivals.h analysis/replay/conditions.h analysis/replay/engine.h \
	analysis/replay/farm.c analysis/replay/farm.h analysis/replay/processors.c \
	analysis/replay/processors.h analysis/replay/replay.c analysis/replay/replay.h \
	analysis/tally/calls.c analysis/tally/messages.c analysis/tally/report.c \
	analysis/tally/report.h analysis/tally/report_calls.c analysis/tally/report_inside.c \
	analysis/tally/report_messages.c analysis/tally/report_waits.c analysis/tally/tables.c \
	analysis/tally/tally.c analysis/tally/tally.h analysis/tally/waits.c analysis/template.c \
	analysis/template.h \
	analysis/untraced/diagnosis.c analysis/untraced/diagnosis.h \
	analysis/untraced/findings.c analysis/untraced/findings.h \
	analysis/untraced/job.c analysis/untraced/job.h \
	analysis/untraced/links.c analysis/untraced/links.h analysis/untraced/ports.c \
	analysis/untraced/ports.h
ANALYSIS_LINK = analysis/libanalysis.a $(RUN_LINK)
