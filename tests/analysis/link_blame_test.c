#include "analysis/explain/diagnosis.h"
#include "analysis/explain/wording.h"
#include "netprobe/link_load.h"
#include "tests/support/script.h"
#include "tests/support/unit.h"
#include "trace/run/load.h"

enum { HOSTS = 4, ROUNDS = 40 };

typedef struct {
    const char *path;
    uint64_t bytes;
    int crossed; /* the host whose link is at fault, from 1; or 0 for the one between the switches
                  */
    double extra_ms; /* on each message across it, in the rounds from `first_round` on */
    int first_round;
    double unseen_ms;  /* on each message from n3 to n4, for no reason that probes show */
    double mapped_bps; /* of that link, if not as the others */
    const char *talkers;
    bool has_no_map, has_daemons, has_busy_host;
    bool is_allreduce; /* of n1 and n3 alone; the others only answer probes */
    double speed_bps;  /* of the crossed host's interface, where the others have the usual */
    bool has_idle_interfaces, hits_all, has_probes, has_no_witnesses;
    ProbeSample probes;       /* what the fault adds to each sample of 50 that crosses it */
    float jitter_ns;          /* and up to so much more, to the quickest of them */
    ProbeSample early_probes; /* in place of `probes` for the first 2.5 s, if it has a mean */
    /* Of n1 to n3, and if `is_shared` of n2 to n4 too: the share of the time that a connection was
     * busy, and of the mapped rate that it then got. */
    float busy_share, rate_share;
    bool is_shared;
    int rounds;         /* of the ring, if not the usual */
    double load_from_s; /* when the reading with `talkers` begins */
} Scene;

/* A scripted run begins at 1 s. */
static void write_load(const Scene *scene, const Topology *map)
{
    g_autofree char *path = g_build_filename(scene->path, LINK_LOAD_FILE, NULL),
                    *line = g_strdup_printf("{\"format\": \"pmon-link-load\", \"version\": 1, "
                                            "\"span_s\": %g, \"end_ns\": 100000000000, "
                                            "\"links\": [{\"id\": \"%s\", \"talkers\": [%s]}]}\n",
                                            99 - scene->load_from_s, topology_link(map, 0)->id,
                                            scene->talkers);
    put_file(path, line);
}

static bool crosses(const Scene *scene, int from, int to)
{
    return scene->crossed ? from + 1 == scene->crossed || to + 1 == scene->crossed
                          : from / 2 != to / 2;
}

static void write_sockets(const Scene *scene, ScriptNetwork *network, int64_t time_ns,
                          int64_t span_ns)
{
    float busy_ns = scene->busy_share * (float)span_ns;
    uint64_t bytes = (uint64_t)(scene->rate_share * busy_ns / NS_PER_MS * SCRIPT_BYTES_PER_MS);
    for (int host = 0; host <= scene->is_shared && bytes; host++)
        script_sockets(network, host,
                       (SocketSample){time_ns, span_ns, host + 2, .busy_ns = busy_ns,
                                      .acked_bytes = bytes, .segments = (uint32_t)(bytes / 1448)});
}

static ProbeSample added_to_probes(const Scene *scene, int64_t time_ns, int64_t span_ns)
{
    ProbeSample added = scene->early_probes.mean_ns > 0 && time_ns <= 2500 * NS_PER_MS
                            ? scene->early_probes
                            : scene->probes;
    added.least_ns += scene->jitter_ns * (float)(time_ns / span_ns * 4 % 9) / 8;
    return added;
}

static void write_probes(const Scene *scene, Run *run, double to_ms)
{
    const int64_t span_ns = 250 * NS_PER_MS;
    ScriptNetwork *network = script_network_begin(run);
    for (int from = 0; from < HOSTS; from += 2) {
        for (int64_t time_ns = span_ns; time_ns < ns_of(to_ms / 1e3) + span_ns;
             time_ns += span_ns) {
            if (from == 0)
                write_sockets(scene, network, time_ns, span_ns);
            for (int to = 0; to < HOSTS; to++) {
                ProbeSample added = crosses(scene, from, to)
                                        ? added_to_probes(scene, time_ns, span_ns)
                                        : (ProbeSample){0};
                if (to != from && (!scene->has_no_witnesses || to % 2 == 0))
                    script_probes(network, from,
                                  (ProbeSample){time_ns, span_ns, -1, to, 50, added.lost,
                                                2e4F + added.least_ns, 3e4F + added.mean_ns,
                                                4e4F + 2 * added.mean_ns});
            }
        }
    }
    for (int host = 0; scene->speed_bps > 0 && host < HOSTS; host++)
        script_interfaces(network, host, 0, 0, host + 1 == scene->crossed ? scene->speed_bps : 1e8);
    script_network_end(network);
}

/* Only every tenth is hit by a fault that loses probes. */
static double play_allreduces(const Scene *scene, Run *run)
{
    double end_ms = 0;
    for (int host = 0; host < HOSTS; host += 2) {
        Actor actor = actor_task(run, host, host + 1, 0, 0, NULL);
        for (uint32_t round = 0; round < ROUNDS; round++) {
            bool is_hit = !scene->probes.lost || scene->hits_all || round % 10 == 5;
            actor_compute(&actor, 40, 0);
            actor_collective(&actor, "MPI_Allreduce", round, scene->bytes,
                             actor.now_ms + 0.06 + (double)scene->bytes / SCRIPT_BYTES_PER_MS +
                                 is_hit * scene->extra_ms);
        }
        end_ms = actor.now_ms;
        actor_end(&actor);
    }
    return end_ms;
}

/* A token goes round the hosts, each of which works on it for 10 ms. */
static double play_ring(Scene scene, Run *run)
{
    Actor actors[HOSTS];
    for (int i = 0; i < HOSTS; i++)
        actors[i] = actor_task(run, i, i + 1, 0, 0,
                               &(Actor){.flags = scene.has_daemons ? 0 : MESSAGE_DIRECT});
    for (int hop = 0; hop < (scene.rounds ? scene.rounds : ROUNDS) * HOSTS; hop++) {
        int from = hop % HOSTS, to = (hop + 1) % HOSTS;
        bool is_hit = hop / HOSTS >= scene.first_round && crosses(&scene, from, to);
        actor_compute(&actors[from], 10, 0);
        actor_send(&actors[from], to + 1, 1, scene.bytes);
        actor_receive(&actors[to], from + 1, 1, scene.bytes,
                      actors[from].now_ms + 0.05 + (double)scene.bytes / SCRIPT_BYTES_PER_MS +
                          is_hit * scene.extra_ms + (from == 2) * scene.unseen_ms);
    }
    for (int i = 0; i < HOSTS; i++)
        actor_end(&actors[i]);
    return actors[0].now_ms;
}

static json_t *explain_scene(Scene scene)
{
    Run *run = script_begin(scene.path, HOSTS);
    if (!scene.has_no_map)
        script_two_switches(run);
    if (scene.mapped_bps > 0)
        topology_link(run->topology, scene.crossed)->capacity_bps = scene.mapped_bps;
    if (scene.talkers)
        write_load(&scene, run->topology);
    double end_ms = scene.is_allreduce ? play_allreduces(&scene, run) : play_ring(scene, run);
    if (scene.has_probes)
        write_probes(&scene, run, end_ms);
    if (scene.has_busy_host)
        script_host_with(run, scene.crossed - 1, 5000, &(Bystander){0}, LOAD_CPU_BUSY, 1);
    for (int host = 0; scene.has_idle_interfaces && host < HOSTS; host++)
        script_host_with(run, host, end_ms, &(Bystander){0}, LOAD_TX_BYTES_PER_S, 0);
    script_end(run);
    g_autoptr(Trace) trace = trace_load(scene.path, NULL);
    g_autoptr(json_t) diagnosis = diagnose(trace);
    return diagnosis_to_document(diagnosis);
}

/* The first finding, if it names a place. No other may. */
static const json_t *blame_in(const json_t *document)
{
    const json_t *findings = json_object_get(document, "findings"), *found = NULL;
    MEMBERS_EACH (finding, document, "findings") {
        if (!member_text(finding, "host") && !json_array_size(json_object_get(finding, "links")))
            continue;
        assert_ptr_equal(finding, json_array_get(findings, 0));
        found = finding;
    }
    return found;
}

static void assert_blame(const json_t *document, const char *cause, const char *link, double lost_s)
{
    assert_non_null(blame_in(document));
    assert_string_equal(member_text(blame_in(document), "cause"), cause);
    assert_int_equal(g_strcmp0(member_text(blame_in(document), "link"), link), 0);
    assert_near(member_number(blame_in(document), "lost_s"), lost_s, lost_s / 50);
}

TEST(a_link_that_falls_short_of_the_map_in_mid_run_is_named)
{
    g_autoptr(json_t) uplink = explain_scene(
                          (Scene){"uplink", SCRIPT_BYTES_PER_MS, 0, 9, .first_round = 20}),
                      of_host = explain_scene(
                          (Scene){"host", SCRIPT_BYTES_PER_MS, 3, 9, .first_round = 0});
    assert_blame(uplink, "slow-link", "a--b", 20 * 2 * 0.009);
    assert_near(member_number(blame_in(uplink), "from_s"), 20 * 0.0442, 0.06);
    assert_blame(of_host, "slow-link", "n3--b", 40 * 2 * 0.009);
}

TEST(a_link_that_the_map_shows_to_be_slow_costs_what_its_peers_would_save)
{
    g_autoptr(json_t) document =
        explain_scene((Scene){"mapped", SCRIPT_BYTES_PER_MS, 2, 9, .mapped_bps = 1e7});
    assert_blame(document, "slow-link", "n2--a", 40 * 2 * 0.009);
    assert_contains(member_text(blame_in(document), "evidence"), "the map gives it 10");
}

TEST(a_delay_is_told_from_a_slow_link_by_small_messages)
{
    g_autoptr(json_t) document = explain_scene((Scene){"delay", 8, 0, .extra_ms = 5});
    assert_blame(document, "latency", "a--b", 40 * 2 * 0.005);
}

TEST(other_traffic_is_blamed_only_if_it_made_messages_late)
{
    const char *talkers = "{\"from\": \"n9\", \"to\": \"n8\", \"way\": \"a_to_b\", \"bps\": 7e7}";
    g_autoptr(json_t) late = explain_scene(
                          (Scene){"late", SCRIPT_BYTES_PER_MS, 0, 9, .talkers = talkers}),
                      on_time = explain_scene(
                          (Scene){"on time", SCRIPT_BYTES_PER_MS, 0, 0, .talkers = talkers});
    assert_blame(late, "link-contention", "a--b", 40 * 2 * 0.009);
    assert_contains(member_text(blame_in(late), "evidence"), "from n9 to n8");
    assert_null(blame_in(on_time));
}

TEST(with_no_map_a_hosts_link_is_still_found_and_the_lack_is_said)
{
    g_autoptr(json_t) document = explain_scene(
        (Scene){"unmapped", UINT64_C(4) * SCRIPT_BYTES_PER_MS, 3, 30, .has_no_map = true});
    assert_blame(document, "slow-link", NULL, 40 * 2 * 0.030);
    assert_contains(member_text(blame_in(document), "evidence"), "The link of n3");
    g_autofree char *notes = json_dumps(json_object_get(document, "notes"), 0);
    assert_contains(notes, "no map");
}

TEST(a_daemon_on_a_full_host_does_not_pass_for_a_slow_link)
{
    g_autoptr(json_t) document = explain_scene(
        (Scene){"daemon", SCRIPT_BYTES_PER_MS, 3, 9, .has_daemons = true, .has_busy_host = true});
    assert_null(blame_in(document));
}

TEST(daemons_may_take_twice_the_time_on_a_sound_link_but_not_five_times)
{
    const uint64_t bytes = UINT64_C(4) * SCRIPT_BYTES_PER_MS;
    g_autoptr(json_t) sound = explain_scene((Scene){"sound", bytes, 3, 6, .has_daemons = true}),
                      slow = explain_scene((Scene){"slow", bytes, 3, 24, .has_daemons = true});
    assert_null(blame_in(sound));
    assert_string_equal(member_text(blame_in(slow), "link"), "n3--b");
}

static void assert_hosts(const json_t *finding, const char *expected)
{
    g_autofree char *hosts = json_dumps(json_object_get(finding, "hosts"), JSON_COMPACT);
    assert_string_equal(hosts, expected);
    assert_null(member_text(finding, "link"));
}

/* The ring crosses the uplink from n2 to n3, and from n4 to n1. */
TEST(with_no_map_the_paths_across_a_delay_are_one_finding_that_names_their_hosts)
{
    Scene scene = {"paths",
                   100,
                   0,
                   5,
                   .has_no_map = true,
                   .has_probes = true,
                   .probes = {.least_ns = 1e7F, .mean_ns = 1e7F}};
    g_autoptr(json_t) uplink = explain_scene(scene);
    const json_t *finding = json_array_get(json_object_get(uplink, "findings"), 0);
    assert_string_equal(member_text(finding, "cause"), "latency");
    assert_hosts(finding, "[\"n1\",\"n2\",\"n3\",\"n4\"]");
    assert_near(member_number(finding, "lost_s"), ROUNDS * 2 * 0.005, 0.02);
    scene.path = "one host";
    scene.crossed = 3;
    g_autoptr(json_t) of_host = explain_scene(scene);
    assert_blame(of_host, "latency", NULL, ROUNDS * 2 * 0.005);
    assert_contains(member_text(blame_in(of_host), "evidence"), "link of n3");
}

TEST(with_no_map_a_card_that_runs_below_its_peers_is_a_slow_link)
{
    g_autoptr(json_t) document =
        explain_scene((Scene){"card", SCRIPT_BYTES_PER_MS, 2, 9, .has_no_map = true,
                              .has_probes = true, .speed_bps = 1e7});
    assert_blame(document, "slow-link", NULL, 40 * 2 * 0.009);
    assert_string_equal(member_text(blame_in(document), "host"), "n2");
    assert_contains(member_text(blame_in(document), "evidence"), "its interface runs at 10");
}

static Scene probed_allreduces(const char *path, int crossed, double extra_ms, ProbeSample probes)
{
    return (Scene){path,
                   UINT64_C(10) * SCRIPT_BYTES_PER_MS,
                   crossed,
                   extra_ms,
                   .is_allreduce = true,
                   .has_probes = true,
                   .probes = probes};
}

TEST(probes_tell_the_uplink_from_a_hosts_link_and_one_fault_from_another)
{
    for (int crossed = 0; crossed <= 3; crossed += 3) {
        const char *link = crossed ? "n3--b" : "a--b";
        g_autoptr(json_t) slow =
                              explain_scene(probed_allreduces(crossed ? "queue3" : "queue", crossed,
                                                              30, (ProbeSample){.mean_ns = 5e6F})),
                          delayed = explain_scene(
                              probed_allreduces(crossed ? "far3" : "far", crossed, 30,
                                                (ProbeSample){.least_ns = 5e6F, .mean_ns = 5e6F})),
                          lossy =
                              explain_scene(probed_allreduces(crossed ? "lossy3" : "lossy", crossed,
                                                              200, (ProbeSample){.lost = 1}));
        assert_blame(slow, "slow-link", link, ROUNDS * 0.03);
        assert_blame(delayed, "latency", link, ROUNDS * 0.03);
        assert_blame(lossy, "packet-loss", link, ROUNDS * 0.02);
        assert_contains(member_text(blame_in(lossy), "evidence"), "lost 1% of its packets");
        assert_contains(member_text(blame_in(lossy), "evidence"), "Other traffic can do that too");
        assert_contains(member_text(blame_in(delayed), "evidence"),
                        "Other traffic can do that too");
    }
}

TEST(a_full_queue_drops_packets_but_is_a_slow_link)
{
    Scene scene = probed_allreduces("tail drop", 0, 30, (ProbeSample){.mean_ns = 5e6F, .lost = 1});
    scene.hits_all = true;
    g_autoptr(json_t) document = explain_scene(scene);
    assert_blame(document, "slow-link", "a--b", ROUNDS * 0.03);
}

TEST(a_floor_that_jitters_is_a_delay_unless_the_job_can_keep_a_queue_standing)
{
    Scene scene =
        probed_allreduces("jitter", 0, 30, (ProbeSample){.least_ns = 1e7F, .mean_ns = 1.2e7F});
    scene.jitter_ns = 1.5e6F;
    g_autoptr(json_t) delayed = explain_scene(scene);
    assert_blame(delayed, "latency", "a--b", ROUNDS * 0.03);
    scene.path = "standing";
    scene.busy_share = 1;
    scene.rate_share = 0.125F;
    g_autoptr(json_t) queued = explain_scene(scene);
    assert_blame(queued, "slow-link", "a--b", ROUNDS * 0.03);
}

static Scene probed_ring(const char *path, uint64_t wire_ms, double extra_ms)
{
    return (Scene){path,
                   wire_ms * SCRIPT_BYTES_PER_MS,
                   0,
                   extra_ms,
                   .has_probes = true,
                   .probes = {.mean_ns = 5e6F}};
}

TEST(large_messages_show_a_link_at_seven_tenths_of_its_rate)
{
    g_autoptr(json_t) document = explain_scene(probed_ring("seven tenths", 70, 30));
    assert_blame(document, "slow-link", "a--b", ROUNDS * 2 * 0.03);
}

TEST(two_long_transfers_are_enough_to_show_a_slow_link)
{
    Scene scene = probed_ring("long", 500, 4000);
    scene.rounds = 1;
    g_autoptr(json_t) document = explain_scene(scene);
    assert_blame(document, "slow-link", "a--b", 2 * 4);
}

TEST(connections_that_fill_a_link_between_them_do_not_make_it_slow)
{
    Scene scene = probed_allreduces("shared", 0, 30, (ProbeSample){.mean_ns = 5e6F});
    scene.is_shared = true;
    scene.busy_share = 0.5F;
    scene.rate_share = 0.47F;
    g_autoptr(json_t) full = explain_scene(scene);
    assert_null(blame_in(full));
    scene.path = "shared and slow";
    scene.rate_share = 0.12F;
    g_autoptr(json_t) slow = explain_scene(scene);
    assert_blame(slow, "slow-link", "a--b", ROUNDS * 0.03);
}

TEST(what_the_jobs_own_deep_queue_drops_is_no_fault_of_a_cable)
{
    Scene scene = probed_allreduces("deep", 0, 200, (ProbeSample){.mean_ns = 2e7F, .lost = 1});
    scene.busy_share = 0.2F;
    scene.rate_share = 0.95F;
    g_autoptr(json_t) document = explain_scene(scene);
    assert_null(blame_in(document));
}

TEST(a_fault_that_looks_like_another_as_it_begins_is_one_finding)
{
    Scene scene = probed_ring("adjoining", 10, 30);
    scene.first_round = 31;
    scene.early_probes = (ProbeSample){.least_ns = 5e5F, .mean_ns = 5e5F};
    g_autoptr(json_t) document = explain_scene(scene);
    assert_blame(document, "slow-link", "a--b", (ROUNDS - 31) * 2 * 0.03);
}

TEST(a_brief_queue_does_not_explain_messages_that_are_as_late_without_it)
{
    Scene scene = probed_ring("brief queue", 30, 90);
    scene.probes = (ProbeSample){0};
    scene.early_probes = (ProbeSample){.mean_ns = 5e5F};
    scene.rounds = 80;
    g_autoptr(json_t) document = explain_scene(scene);
    assert_null(blame_in(document));
    assert_string_equal(member_text(document, "verdict"), "unknown");
}

TEST(the_first_reading_of_other_traffic_stands_for_the_time_before_it)
{
    g_autoptr(json_t) document = explain_scene((Scene){
        "first reading", SCRIPT_BYTES_PER_MS, 0, 9, .load_from_s = 2,
        .talkers = "{\"from\": \"n9\", \"to\": \"n8\", \"way\": \"a_to_b\", \"bps\": 7e7}"});
    assert_blame(document, "link-contention", "a--b", ROUNDS * 2 * 0.009);
}

TEST(packets_lost_where_others_fill_a_link_are_no_fault_of_a_cable)
{
    Scene scene = probed_allreduces("overflow", 0, 200, (ProbeSample){.lost = 1});
    scene.talkers = "{\"from\": \"n9\", \"to\": \"n8\", \"way\": \"a_to_b\", \"bps\": 9e7}";
    g_autoptr(json_t) document = explain_scene(scene);
    MEMBERS_EACH (finding, document, "findings")
        assert_string_not_equal(member_text(finding, "cause"), "packet-loss");
    assert_string_not_equal(member_text(document, "verdict"), "job");
}

TEST(links_that_fit_equally_are_listed_and_none_is_named)
{
    Scene scene = probed_allreduces("unwitnessed", 0, 30, (ProbeSample){.mean_ns = 5e6F});
    scene.has_no_witnesses = true;
    g_autoptr(json_t) document = explain_scene(scene);
    assert_blame(document, "slow-link", NULL, ROUNDS * 0.03);
    assert_null(member_text(blame_in(document), "host"));
    assert_int_equal(json_array_size(json_object_get(blame_in(document), "links")), 3);
}

static const char *network_status(const json_t *document)
{
    MEMBERS_EACH (check, document, "checked")
        if (g_str_equal(member_text(check, "subject"), "network"))
            return member_text(check, "status");
    return "";
}

TEST(lateness_that_probes_do_not_confirm_blames_no_link_and_clears_none)
{
    g_autoptr(json_t) late = explain_scene(probed_allreduces("no queue", 0, 30, (ProbeSample){0})),
                      sound = explain_scene(
                          probed_allreduces("own queue", 0, 0, (ProbeSample){.mean_ns = 5e6F}));
    assert_null(blame_in(late));
    assert_string_equal(network_status(late), "unknown");
    assert_string_equal(member_text(late, "verdict"), "unknown");
    assert_null(blame_in(sound));
    assert_string_equal(network_status(sound), "clear");
    assert_string_equal(member_text(sound, "verdict"), "job");
    assert_contains(member_text(json_array_get(json_object_get(sound, "findings"), 0), "evidence"),
                    "40 collectives");
}

TEST(a_slight_fault_does_not_make_the_rest_of_the_lateness_the_jobs_own)
{
    g_autoptr(json_t) document =
        explain_scene((Scene){"slight", SCRIPT_BYTES_PER_MS, 2, 9, .mapped_bps = 1e7,
                              .has_probes = true, .unseen_ms = 200});
    assert_string_equal(network_status(document), "at-fault");
    assert_string_equal(member_text(document, "verdict"), "unknown");
}

TEST(a_job_on_another_fabric_neither_blames_nor_clears_the_mapped_links)
{
    Scene scene = probed_allreduces("rdma", 0, 30, (ProbeSample){.mean_ns = 5e6F});
    scene.has_idle_interfaces = true;
    g_autoptr(json_t) document = explain_scene(scene);
    assert_null(blame_in(document));
    assert_string_equal(network_status(document), "unknown");
}

TEST(stragglers_of_unknown_cause_are_not_the_jobs_communication)
{
    Scene scene = probed_allreduces("stragglers", 0, 200, (ProbeSample){.lost = 1});
    scene.has_probes = false;
    g_autoptr(json_t) document = explain_scene(scene);
    const json_t *findings = json_object_get(document, "findings");
    assert_string_equal(member_text(json_array_get(findings, 0), "cause"), "late-messages");
    assert_near(member_number(json_array_get(findings, 0), "lost_s"), 0.8, 0.01);
    assert_near(member_number(json_array_get(findings, 1), "lost_s"), 0.4, 0.01);
    assert_string_equal(member_text(document, "verdict"), "unknown");
}

/* n1 and n3 alone, for 32 s: a period is 0.5 s. Each round is 3 ms of work and 1 ms on the wire, or
 * `slow_ms` while the link is slow. With `is_counted` only the first rounds are recorded. */
static json_t *explain_brief_fault(double from_ms, double to_ms, double slow_ms, bool is_counted)
{
    enum { RECORDED = 100, WALL_MS = 32000, STEP_MS = 60, SAMPLE_MS = 250 };
    g_autofree char *path =
        g_strdup_printf("brief %g %g %g %d", from_ms, to_ms, slow_ms, is_counted);
    Run *run = script_begin(path, HOSTS);
    script_two_switches(run);
    for (int host = 0; host < HOSTS; host += 2) {
        Actor actor = actor_task(run, host, host + 1, 0, 0, NULL);
        ProgressRecord totals = {0};
        double step_end_ms = 0;
        for (uint32_t round = 0; actor.now_ms < WALL_MS; round++) {
            double transfer_ms = actor.now_ms >= from_ms && actor.now_ms < to_ms ? slow_ms : 1.06;
            actor_compute(&actor, 3, 0);
            if (!is_counted || round <= RECORDED) {
                actor_collective(&actor, "MPI_Allreduce", round, SCRIPT_BYTES_PER_MS,
                                 actor.now_ms + transfer_ms);
                if (is_counted && round == RECORDED) {
                    actor_write(&actor,
                                &(RecordHead)RECORD_HEAD(RECORD_GAP, RecordHead, GAP_COUNTED));
                    actor_count(&actor, totals);
                }
                continue;
            }
            actor_compute(&actor, transfer_ms, 0);
            totals.inside_ns = totals.messaging_ns += ns_of(transfer_ms / 1e3);
            totals.exchanges++;
            totals.bytes += SCRIPT_BYTES_PER_MS;
            if (actor.now_ms >= fmin(step_end_ms, WALL_MS)) {
                actor_count(&actor, totals);
                step_end_ms = actor.now_ms + STEP_MS;
            }
        }
        actor_end(&actor);
    }
    ScriptNetwork *network = script_network_begin(run);
    for (int ms = SAMPLE_MS; ms <= WALL_MS; ms += SAMPLE_MS) {
        float queue_ns = ms > from_ms && ms - SAMPLE_MS < to_ms ? 5e6F : 0;
        for (int host = 0; host < HOSTS; host += 2)
            script_probes(network, host,
                          (ProbeSample){ms * NS_PER_MS, SAMPLE_MS * NS_PER_MS, -1, 2 - host, 50, 0,
                                        2e4F, 3e4F + queue_ns, 4e4F + 2 * queue_ns});
    }
    script_network_end(network);
    script_end(run);
    g_autoptr(Trace) trace = trace_load(path, NULL);
    g_autoptr(json_t) diagnosis = diagnose(trace);
    return diagnosis_to_document(diagnosis);
}

TEST(a_brief_fault_is_found_wherever_it_falls_among_the_periods)
{
    for (int is_counted = 0; is_counted <= 1; is_counted++) {
        for (int from_ms = 10000; from_ms < 10500; from_ms += 100) {
            g_autoptr(json_t) document =
                explain_brief_fault(from_ms, from_ms + 1500, 30, is_counted);
            assert_string_equal(network_status(document), "at-fault");
            const json_t *found = json_array_get(json_object_get(document, "findings"), 1);
            assert_string_equal(member_text(found, "cause"), "slow-link");
            assert_near(member_number(found, "lost_s"), 1.5 * (30 - 1.06) / 33, 0.08);
        }
    }
}

TEST(totals_show_a_link_at_six_tenths_of_its_rate)
{
    g_autoptr(json_t) document = explain_brief_fault(10000, 20000, 1.75, true);
    assert_string_equal(network_status(document), "at-fault");
}

TEST(one_too_brief_to_be_named_leaves_the_network_unknown)
{
    for (int is_counted = 0; is_counted <= 1; is_counted++) {
        g_autoptr(json_t) brief = explain_brief_fault(10000, 10900, 30, is_counted),
                          slight = explain_brief_fault(10000, 10300, 30, is_counted),
                          quiet = explain_brief_fault(0, 0, 30, is_counted);
        assert_null(blame_in(brief));
        assert_string_equal(network_status(brief), "unknown");
        g_autofree char *checks = json_dumps(json_object_get(brief, "checked"), 0);
        assert_contains(checks, "Between 10.0 s and 11.0 s");
        assert_string_equal(network_status(slight), "clear");
        assert_string_equal(network_status(quiet), "clear");
    }
}

/* n1 feeds n2, which feeds n3 across the slow uplink. Each reply of n2's waits 5 ms behind that. */
TEST(a_slow_link_also_costs_the_replies_that_queued_behind_its_traffic)
{
    Run *run = script_begin("queued", HOSTS);
    script_two_switches(run);
    Actor stages[3];
    for (int i = 0; i < 3; i++)
        stages[i] = actor_task(run, i, i + 1, 0, 0, &(Actor){.flags = MESSAGE_DIRECT});
    for (int round = 0; round < ROUNDS; round++) {
        double arrival_ms = stages[1].now_ms + 1.05 + (round ? 5 : 0);
        actor_send_in_step(&stages[0], 2, 1, SCRIPT_BYTES_PER_MS, arrival_ms);
        actor_receive(&stages[1], 1, 1, SCRIPT_BYTES_PER_MS, arrival_ms);
        actor_compute(&stages[1], 10, 0);
        actor_send(&stages[1], 3, 1, SCRIPT_BYTES_PER_MS);
        actor_receive(&stages[2], 2, 1, SCRIPT_BYTES_PER_MS, stages[1].now_ms + 1.05 + 9);
    }
    for (int i = 0; i < 3; i++)
        actor_end(&stages[i]);
    script_end(run);
    g_autoptr(Trace) trace = trace_load("queued", NULL);
    g_autoptr(json_t) diagnosis = diagnose(trace), document = diagnosis_to_document(diagnosis);
    assert_string_equal(member_text(blame_in(document), "cause"), "slow-link");
    assert_near(member_number(blame_in(document), "lost_s"), (ROUNDS - 1) * 0.005 + 0.009, 0.01);
}

RUN_TESTS(T(totals_show_a_link_at_six_tenths_of_its_rate),
          T(a_brief_fault_is_found_wherever_it_falls_among_the_periods),
          T(one_too_brief_to_be_named_leaves_the_network_unknown),
          T(a_floor_that_jitters_is_a_delay_unless_the_job_can_keep_a_queue_standing),
          T(large_messages_show_a_link_at_seven_tenths_of_its_rate),
          T(two_long_transfers_are_enough_to_show_a_slow_link),
          T(connections_that_fill_a_link_between_them_do_not_make_it_slow),
          T(what_the_jobs_own_deep_queue_drops_is_no_fault_of_a_cable),
          T(a_fault_that_looks_like_another_as_it_begins_is_one_finding),
          T(a_brief_queue_does_not_explain_messages_that_are_as_late_without_it),
          T(the_first_reading_of_other_traffic_stands_for_the_time_before_it),
          T(a_slight_fault_does_not_make_the_rest_of_the_lateness_the_jobs_own),
          T(with_no_map_a_card_that_runs_below_its_peers_is_a_slow_link),
          T(with_no_map_the_paths_across_a_delay_are_one_finding_that_names_their_hosts),
          T(a_slow_link_also_costs_the_replies_that_queued_behind_its_traffic),
          T(a_job_on_another_fabric_neither_blames_nor_clears_the_mapped_links),
          T(probes_tell_the_uplink_from_a_hosts_link_and_one_fault_from_another),
          T(a_full_queue_drops_packets_but_is_a_slow_link),
          T(packets_lost_where_others_fill_a_link_are_no_fault_of_a_cable),
          T(links_that_fit_equally_are_listed_and_none_is_named),
          T(lateness_that_probes_do_not_confirm_blames_no_link_and_clears_none),
          T(stragglers_of_unknown_cause_are_not_the_jobs_communication),
          T(daemons_may_take_twice_the_time_on_a_sound_link_but_not_five_times),
          T(a_daemon_on_a_full_host_does_not_pass_for_a_slow_link),
          T(a_link_that_falls_short_of_the_map_in_mid_run_is_named),
          T(a_link_that_the_map_shows_to_be_slow_costs_what_its_peers_would_save),
          T(a_delay_is_told_from_a_slow_link_by_small_messages),
          T(other_traffic_is_blamed_only_if_it_made_messages_late),
          T(with_no_map_a_hosts_link_is_still_found_and_the_lack_is_said))
