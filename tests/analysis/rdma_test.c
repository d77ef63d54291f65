#include "analysis/explain/diagnosis.h"
#include "analysis/explain/wording.h"
#include "analysis/untraced/diagnosis.h"
#include "analysis/untraced/ports.h"
#include "netprobe/parts.h"
#include "tests/support/fat_tree.h"
#include "tests/support/script.h"
#include "tests/support/unit.h"
#include "trace/run/load.h"

enum { ROUNDS = 150, BYTES = 50000000, SICK_HOST = 6, SAMPLE_MS = 250 };

static const double edr_bps = 1e11, work_ms = 5;

/* What is wrong is with n7's cable, or with that from leaf2 to spine1. */
typedef struct {
    const char *path;
    double host_share, uplink_share; /* of its rate that it has lost */
    bool is_on_map;                  /* the uplink's fault was there when the fabric was imported */
    double stall_ms;                 /* that an error costs some messages to n7 */
    double foreign_share;            /* of n7's cable, inward */
    double software_stretch;         /* of all messages */
    bool is_roce, lacks_fabric;
} Scene;

static double rate_between(const Scene *scene, int from, int to)
{
    bool takes_uplink = from / FAT_LEAF_HOSTS != to / FAT_LEAF_HOSTS &&
                        fat_tree_spine_for(to) == 0 &&
                        (from / FAT_LEAF_HOSTS == 1 || to / FAT_LEAF_HOSTS == 1);
    return edr_bps * (1 - fmax(fmax(takes_uplink * scene->uplink_share,
                                    (to == SICK_HOST) * scene->foreign_share),
                               (from == SICK_HOST || to == SICK_HOST) * scene->host_share));
}

static double *count_at(GArray *records, double time_ms, PortCounter counter)
{
    guint index = (guint)(time_ms / SAMPLE_MS) + 1;
    return &ARRAY_AT(PortRecord, g_array_set_size(records, MAX(records->len, index + 1)), index)
                ->totals[counter];
}

static void write_port(const Scene *scene, Run *run, int host, GArray *records)
{
    for (guint i = 0; i < records->len; i++) {
        PortRecord *record = ARRAY_AT(PortRecord, records, i);
        record->head =
            (RecordHead)RECORD_HEAD(RECORD_PORT, PortRecord, scene->is_roce ? 0 : host + 1);
        g_strlcpy(record->name, "mlx5_0/1", sizeof record->name);
        record->speed_bps = edr_bps * (1 - (host == SICK_HOST) * scene->host_share);
        record->totals[PORT_RX_BYTES] +=
            (host == SICK_HOST) * scene->foreign_share * edr_bps / 8e3 * SAMPLE_MS;
        for (PortCounter counter = 0; i && counter < PORT_COUNTERS; counter++)
            record->totals[counter] += record[-1].totals[counter];
    }
    script_port(run, host, records, SAMPLE_MS);
}

/* Each round has work, four messages and a barrier. Returns what the fault cost. */
static double play(const Scene *scene, Run *run)
{
    Actor actors[FAT_HOSTS];
    GArray *ports[FAT_HOSTS];
    for (int i = 0; i < FAT_HOSTS; i++) {
        actors[i] = actor_task(run, i, i + 1, 0, 0, &(Actor){.flags = MESSAGE_DIRECT});
        ports[i] = ARRAY_OF(PortRecord);
    }
    double sound_ms = 8e3 * BYTES / edr_bps * 1.05 * (1 + scene->software_stretch), lost_ms = 0;
    for (int round = 0; round < ROUNDS; round++) {
        double start_ms = actors[0].now_ms + work_ms, slowest_ms = 0;
        for (int i = 0; i < FAT_HOSTS; i++)
            actor_compute(&actors[i], work_ms, 0);
        /* One sender on each leaf, so that the job does not fill a sound cable by itself. */
        for (int from = round % FAT_LEAF_HOSTS; from < FAT_HOSTS; from += FAT_LEAF_HOSTS) {
            int to = (from + 1 + round / FAT_LEAF_HOSTS % (FAT_HOSTS - 1)) % FAT_HOSTS;
            bool is_hit = scene->stall_ms > 0 && to == SICK_HOST && round % 3 == 0;
            double took_ms = sound_ms * edr_bps / rate_between(scene, from, to) +
                             is_hit * scene->stall_ms,
                   own_bps = edr_bps * (1 - (from == SICK_HOST) * scene->host_share);
            actor_send(&actors[from], to + 1, 1, BYTES);
            *count_at(ports[from], start_ms, PORT_TX_BYTES) += BYTES;
            *count_at(ports[from], start_ms, PORT_TX_WAIT) +=
                BYTES / 32.0 * (own_bps / rate_between(scene, from, to) - 1);
            *count_at(ports[to], start_ms, PORT_RX_BYTES) += BYTES;
            *count_at(ports[to], start_ms, PORT_ERRORS) += is_hit;
            slowest_ms = fmax(slowest_ms, took_ms);
        }
        for (int from = round % FAT_LEAF_HOSTS; from < FAT_HOSTS; from += FAT_LEAF_HOSTS) {
            int to = (from + 1 + round / FAT_LEAF_HOSTS % (FAT_HOSTS - 1)) % FAT_HOSTS;
            bool is_hit = scene->stall_ms > 0 && to == SICK_HOST && round % 3 == 0;
            actor_receive(&actors[to], from + 1, 1, BYTES,
                          start_ms + sound_ms * edr_bps / rate_between(scene, from, to) +
                              is_hit * scene->stall_ms);
        }
        for (int i = 0; i < FAT_HOSTS; i++)
            actor_barrier(&actors[i], FAT_HOSTS, start_ms + slowest_ms + 0.01);
        lost_ms += slowest_ms - sound_ms;
    }
    for (int i = 0; i < FAT_HOSTS; i++) {
        count_at(ports[i], actors[i].now_ms, PORT_TX_BYTES);
        actor_end(&actors[i]);
        write_port(scene, run, i, ports[i]);
        g_array_unref(ports[i]);
    }
    return lost_ms / 1e3;
}

/* The hosts also have Ethernet, on which n7's link is slow. */
static json_t *explain_scene(Scene scene, double *lost_s)
{
    Run *run = script_begin(scene.path, FAT_HOSTS);
    script_two_switches(run);
    topology_link(run->topology, SICK_HOST + 1)->capacity_bps = 1e6;
    g_autoptr(Topology) fabric =
        fat_tree_import(true, scene.is_on_map ? (int)(4 * (1 - scene.uplink_share)) : 4);
    if (!scene.lacks_fabric)
        topology_join(run->topology, fabric);
    *lost_s = play(&scene, run);
    script_end(run);
    g_autoptr(Trace) trace = trace_load(scene.path, NULL);
    g_autoptr(json_t) diagnosis = diagnose(trace);
    return diagnosis_to_document(diagnosis);
}

static const char *network_status(const json_t *document)
{
    MEMBERS_EACH (check, document, "checked")
        if (g_str_equal(member_text(check, "subject"), "network"))
            return member_text(check, "status");
    return "";
}

static void assert_blames(Scene scene, const char *cause, const char *link, const char *evidence)
{
    double lost_s;
    g_autoptr(json_t) document = explain_scene(scene, &lost_s);
    const json_t *first = NULL;
    MEMBERS_EACH (finding, document, "findings") {
        if (g_str_equal(member_text(finding, "cause"), "communication"))
            continue;
        assert_null(first);
        first = finding;
    }
    assert_non_null(first);
    assert_contains(member_text(first, "evidence"), evidence);
    assert_string_equal(member_text(first, "cause"), cause);
    assert_int_equal(g_strcmp0(member_text(first, "link"), link), 0);
    assert_near(member_number(first, "lost_s"), lost_s, 0.15 * lost_s);
    assert_string_equal(member_text(document, "network"), scene.is_roce ? "roce" : "infiniband");
}

static void assert_blames_no_link(Scene scene, const char *status)
{
    double lost_s;
    g_autoptr(json_t) document = explain_scene(scene, &lost_s);
    MEMBERS_EACH (finding, document, "findings")
        assert_int_equal(json_array_size(json_object_get(finding, "links")), 0);
    assert_string_equal(network_status(document), status);
}

TEST(a_hosts_cable_that_has_lost_lanes_since_the_import_is_named_by_its_ports_rate)
{
    assert_blames((Scene){"host", .host_share = 0.75}, "slow-link", "n7--leaf2:3",
                  "port mlx5_0/1 of n7 runs at 25 Gbit/s");
}

TEST(an_uplink_that_has_is_named_by_the_times_and_the_senders_stalls)
{
    assert_blames((Scene){"uplink", .uplink_share = 0.75}, "slow-link", "leaf2--spine1:2",
                  "ports were stalled");
}

TEST(one_that_the_import_showed_is_priced_against_its_peers)
{
    assert_blames((Scene){"mapped", .uplink_share = 0.5, .is_on_map = true}, "slow-link",
                  "leaf2--spine1:2", "50 Gbit/s, where its peers have 100");
}

TEST(a_ports_errors_name_a_lossy_cable)
{
    assert_blames((Scene){"errors", .stall_ms = 70}, "packet-loss", "n7--leaf2:3",
                  "Port mlx5_0/1 of n7 counted");
}

TEST(a_ports_bytes_that_are_not_the_jobs_are_other_traffic)
{
    assert_blames((Scene){"busy", .foreign_share = 0.8}, "link-contention", "n7--leaf2:3",
                  "counters of port mlx5_0/1");
}

TEST(no_ethernet_link_is_accused_or_cleared)
{
    assert_blames_no_link((Scene){.path = "sound"}, "clear");
    assert_blames_no_link((Scene){"unmapped", .lacks_fabric = true}, "unknown");
    assert_blames_no_link((Scene){"roce", .is_roce = true}, "unknown");
    assert_blames((Scene){"slow-roce", .host_share = 0.75, .is_roce = true}, "slow-link", NULL,
                  "of n7 runs at 25 Gbit/s");
}

TEST(slow_software_is_no_fault_of_a_cable)
{
    assert_blames_no_link((Scene){"software", .software_stretch = 4}, "unknown");
}

static json_t *explain_untraced(double sick_bps, double errors)
{
    json_t *parts = json_array();
    for (int host = 0; host < FAT_HOSTS; host += 2) {
        g_autoptr(GArray) losses = ARRAY_OF(JobLoss);
        JobPart part = {.program = "solver", .to_s = 100, .knows_delay = true, .losses = losses};
        job_part_add_use(&part, (double[JOB_MEASURES]){100, 100});
        job_part_add_loss(&part, &(JobLoss){"packet-loss", .to_s = 100, .lost_s = 50});
        job_part_add_port(
            &part,
            (PortRecord){RECORD_HEAD(RECORD_PORT, PortRecord, host + 1),
                         "mlx5_0/1",
                         host == SICK_HOST ? sick_bps : edr_bps,
                         {1e9, 1e9, [PORT_ERRORS] = (host == SICK_HOST) * errors / 100}},
            100);
        g_autofree char *name = g_strdup_printf("n%d", host + 1);
        json_t *stored = job_part_to_json(&part);
        json_object_set_new(stored, "host", json_string(name));
        json_array_append_new(parts, stored);
    }
    g_autoptr(UntracedJob) job = untraced_job_new(parts, 0, 100);
    g_autoptr(Topology) map = fat_tree_import(true, 4);
    untraced_choose_network(job, map);
    g_autoptr(json_t) diagnosis = untraced_diagnose(job);
    return untraced_to_document(job, diagnosis);
}

TEST(an_untraced_job_is_judged_by_its_hosts_ports_and_not_by_tcp)
{
    g_autoptr(json_t) sound = explain_untraced(edr_bps, 0), slow = explain_untraced(edr_bps / 4, 0),
                      lossy = explain_untraced(edr_bps, 12);
    assert_string_equal(member_text(sound, "verdict"), "healthy");
    assert_near(member_number(json_object_get(sound, "used"), "rdma_bytes"), 8e11, 1);
    const json_t *first = json_array_get(json_object_get(slow, "findings"), 0);
    assert_string_equal(member_text(first, "link"), "n7--leaf2:3");
    assert_near(member_number(first, "lost_s"), 32 - 8, 0.1);
    assert_string_equal(network_status(lossy), "unknown");
    g_autofree char *text = json_dumps(lossy, 0);
    assert_contains(text, "Port mlx5_0/1 of n7 counted errors: 12.");
}

RUN_TESTS(T(a_hosts_cable_that_has_lost_lanes_since_the_import_is_named_by_its_ports_rate),
          T(an_uplink_that_has_is_named_by_the_times_and_the_senders_stalls),
          T(one_that_the_import_showed_is_priced_against_its_peers),
          T(a_ports_errors_name_a_lossy_cable),
          T(a_ports_bytes_that_are_not_the_jobs_are_other_traffic),
          T(no_ethernet_link_is_accused_or_cleared), T(slow_software_is_no_fault_of_a_cable),
          T(an_untraced_job_is_judged_by_its_hosts_ports_and_not_by_tcp))
