#include "analysis/untraced/diagnosis.h"
#include "analysis/untraced/ports.h"
#include "tests/support/unit.h"

/* Two hosts send little over one link, whose pings take so long during the job. */
static json_t *explain(double wall_s, double delay_s, const char *cause, double lost_s)
{
    json_t *parts = json_array(), *delays = json_array();
    g_autoptr(Topology) map = topology_new();
    for (int host = 0; host < 2; host++) {
        const char *name = host ? "n2" : "n1";
        g_autoptr(GArray) losses = ARRAY_OF(JobLoss);
        JobPart part = {.program = "solver", .to_s = wall_s, .knows_delay = true, .losses = losses};
        job_part_add_use(&part,
                         (double[JOB_MEASURES]){wall_s, wall_s, [JOB_HOST_TX] = 1e6 * wall_s});
        job_part_add_loss(&part, &(JobLoss){cause, .to_s = wall_s, .lost_s = lost_s});
        json_t *stored = job_part_to_json(&part);
        json_object_set_new(stored, "host", json_string(name));
        json_array_append_new(parts, stored);
        topology_add_node(map, name, NODE_HOST);
    }
    int link = topology_add_link(map, "wire", 0, 1);
    topology_link(map, link)->capacity_bps = 1e8;
    topology_link(map, link)->latency_s = 2e-5;
    for (int second = 0; second < wall_s + 2; second++)
        json_array_append_new(delays, json_real(delay_s));
    g_autoptr(json_t) links =
        json_pack("{s{si si so}}", "wire", "from_s", 0, "step_s", 1, "delay", delays);
    g_autoptr(UntracedJob) job = untraced_job_new(parts, 0, wall_s);
    untraced_choose_network(job, map);
    job->links = links;
    return untraced_diagnose(job);
}

static void assert_verdict(double wall_s, double delay_s, const char *verdict)
{
    g_autoptr(json_t) diagnosis = explain(wall_s, delay_s, "unexplained", 0);
    assert_string_equal(member_text(diagnosis, "verdict"), verdict);
}

TEST(pings_judge_only_a_job_that_spans_a_round_of_them)
{
    assert_verdict(30, 5e-3, "cluster");
    assert_verdict(30, 2e-5, "healthy");
    assert_verdict(7, 5e-3, "cluster");
    assert_verdict(7, 2e-5, "unknown");
    assert_verdict(2, 5e-3, "unknown");
    assert_verdict(2, 2e-5, "unknown");
}

TEST(a_slight_delay_with_no_culprit_is_no_finding)
{
    g_autoptr(json_t) slight = explain(100, 2e-5, "unexplained", 7),
                      grave = explain(100, 2e-5, "unexplained", 20);
    assert_string_equal(member_text(slight, "verdict"), "healthy");
    assert_string_equal(member_text(grave, "verdict"), "unknown");
}

TEST(two_hosts_timeouts_add_up_but_never_to_the_whole_job)
{
    g_autoptr(json_t) few = explain(100, 2e-5, "packet-loss", 10),
                      many = explain(100, 2e-5, "packet-loss", 60);
    assert_near(member_number(json_array_get(json_object_get(few, "findings"), 0), "lost_ns"), 20e9,
                1e6);
    assert_near(member_number(json_array_get(json_object_get(many, "findings"), 0), "lost_ns"),
                80e9, 1e6);
}

RUN_TESTS(T(two_hosts_timeouts_add_up_but_never_to_the_whole_job),
          T(a_slight_delay_with_no_culprit_is_no_finding),
          T(pings_judge_only_a_job_that_spans_a_round_of_them))
