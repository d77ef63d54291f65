EXTRA_DIST += \
	tests/fixtures tests/helpers.bash tests/slurm.bash tests/loadview/viewer_test.js tests/loadview/viewer \
	tests/netprobe/maps.bash tests/pmon/watch.bash tests/pmond/daemons.bash tests/pmond/alerts_test.yml \
	tests/support/inside_job.c tests/support/node_job.c tests/support/leaks.txt tests/support/mpi_job.F90 \
	tests/support/mpi_calls.c tests/support/mpi_job.c tests/support/random_traffic.h \
	tests/support/scorep_locations.c tests/trace/calls.bash tests/trace/mpi.bash
EXTRA_DIST += $(wildcard $(srcdir)/tests/*/*.bats $(srcdir)/tests/fuzz/findings/*)

if HAVE_CMOCKA
# The default for programs that name no libraries of their own: the tests.
LDADD = tests/libsupport.a $(CONVERT_LINK) $(LOADVIEW_LINK) $(INSTRUMENT_LINK) $(LAB_LINK) $(PMOND_LINK) $(COMMON_LINK) $(CMOCKA_LIBS)

check_LIBRARIES = tests/libsupport.a
tests_libsupport_a_SOURCES = \
	tests/support/fat_tree.c tests/support/fat_tree.h \
	tests/support/frames.h tests/support/maps.c tests/support/maps.h tests/support/script.c \
	tests/support/script.h tests/support/simulated_flows.c tests/support/simulated_network.c \
	tests/support/simulated_network.h tests/support/solver_script.c \
	tests/support/solver_script.h tests/support/unit.c tests/support/unit.h \
	tests/support/wirings.c tests/support/wirings.h

TESTS = \
	tests/analysis/explain_test tests/analysis/hangs_test tests/analysis/inside_test \
	tests/analysis/link_blame_test tests/analysis/predict_test tests/analysis/tally_test \
	tests/analysis/node_test tests/analysis/slowdowns_test tests/analysis/table_test tests/analysis/template_test \
	tests/common/address_test tests/common/hostlist_test tests/common/session_test \
	tests/common/text_test tests/common/times_test tests/common/units_test \
	tests/configview/layout_test tests/fuzz/replay_test tests/lab/description_test \
	tests/loadmon/busy_log_test tests/loadmon/history_test tests/loadmon/procfs_test \
	tests/loadmon/prometheus_test tests/loadmon/quotas_test tests/loadmon/rates_test \
	tests/loadmon/sampler_test tests/loadview/timeline_test tests/netprobe/announcement_test \
	tests/netprobe/changes_test tests/netprobe/flow_test tests/netprobe/packet_test \
	tests/netprobe/routing_test tests/netprobe/slow_links_test tests/netprobe/survey_test \
	tests/netprobe/topology_test tests/pmond/config_test tests/trace/held_samples_test tests/trace/load_page_test \
	tests/trace/pyramid_test tests/trace/store_test tests/trace/stream_reader_test \
	tests/loadmon/tcp_reading_test tests/netprobe/echo_server_test \
	tests/netprobe/round_trips_test tests/netprobe/watch_plan_test tests/netprobe/witnesses_test \
	tests/loadmon/merged_sample_test tests/loadmon/jobs_test tests/loadmon/suspects_test tests/pmond/job_store_test \
	tests/analysis/rdma_test tests/analysis/untraced_test tests/netprobe/paths_test \
	tests/loadmon/pace_test tests/loadmon/process_records_test tests/trace/decode_network_test tests/trace/trace_test
check_PROGRAMS += $(TESTS)
check_PROGRAMS += \
	tests/support/fill_jobs tests/support/make_run tests/support/map_simulated tests/support/pmond_client \
	tests/support/random_lab tests/support/random_program tests/support/same_wiring \
	tests/support/network_sums tests/support/send_frames

FUZZ_TARGETS = tests/fuzz/seeds.c tests/fuzz/stored.c tests/fuzz/targets.c tests/fuzz/targets.h
tests_fuzz_replay_test_SOURCES = tests/fuzz/replay_test.c $(FUZZ_TARGETS)
# Only clang links it: see scripts/fuzz.
EXTRA_PROGRAMS = tests/fuzz/fuzzer
tests_fuzz_fuzzer_SOURCES = tests/fuzz/libfuzzer.c $(FUZZ_TARGETS)
tests_fuzz_fuzzer_LDFLAGS = -fsanitize=fuzzer
endif

if HAVE_PVM
check_PROGRAMS += tests/support/pvm_job tests/support/pvm_random
tests_support_pvm_random_CFLAGS = $(STRICT)
tests_support_pvm_random_LDADD = -lgpvm3 -lpvm3
tests_support_pvm_job_CFLAGS = $(STRICT)
tests_support_pvm_job_LDADD = -lgpvm3 -lpvm3
check_PROGRAMS += tests/support/shaped_pvm
tests_support_shaped_pvm_SOURCES = tests/support/shaped_job.c
tests_support_shaped_pvm_CFLAGS = $(STRICT)
tests_support_shaped_pvm_LDADD = -lpvm3
check_PROGRAMS += tests/support/stuck_pvm
tests_support_stuck_pvm_SOURCES = tests/support/stuck_job.c
tests_support_stuck_pvm_CFLAGS = $(STRICT)
tests_support_stuck_pvm_LDADD = -lgpvm3 -lpvm3
endif

if HAVE_OPENMPI
check_PROGRAMS += tests/support/shaped_mpi
tests_support_shaped_mpi_SOURCES = tests/support/shaped_job.c
tests_support_shaped_mpi_CFLAGS = $(STRICT) -DWITH_MPI $(OPENMPI_CFLAGS:-I%=-isystem%)
tests_support_shaped_mpi_LDADD = $(OPENMPI_LIBS)
endif
