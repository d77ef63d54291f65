#include "loadmon/suspects.h"
#include "tests/support/unit.h"

static void add_loss(json_t *harms, const char *host, const char *job, const char *cause,
                     const char *process, double from_s, double lost_s)
{
    if (!json_object_get(harms, host))
        json_object_set_new(harms, host, json_pack("{s[] s[] s[]}", "culprits", "losses", "jobs"));
    g_autoptr(json_t) row =
        json_pack("{ss ss ss? si si sf sf}", "id", job, "cause", cause, "process", process, "uid",
                  0, "jobs", 1, "from_s", from_s, "lost_s", lost_s);
    for (const char *const *list = (const char *[]){"culprits", "losses", "jobs", NULL}; *list;
         list++)
        json_array_append(json_object_get(json_object_get(harms, host), *list), row);
}

TEST(a_nightly_process_comes_first_and_each_job_counts_once)
{
    g_setenv("TZ", "UTC", TRUE);
    g_autoptr(json_t) harms = json_object(),
                      links =
                          json_pack("[{ss s[ss] sf sf sf sb}]", "link", "n2--s", "hosts", "n2", "s",
                                    "loss", 0.02, "from_s", 86400.0, "to_s", 2e5, "goes_on", true);
    for (int night = 1; night <= 4; night++) {
        g_autofree char *job = g_strdup_printf("%d", night);
        add_loss(harms, "n1", job, "cpu-contention", "updatedb", night * 86400 + 7200, 100);
        add_loss(harms, "n2", job, "cpu-contention", "updatedb", night * 86400 + 7260, 60);
    }
    add_loss(harms, "n1", "1", "cpu-throttle", NULL, 1e5, 300);
    add_loss(harms, "n1", "2", "binding", NULL, 1e5, 9000);
    add_loss(harms, "n2", "3", "packet-loss", NULL, 1e5, 50);
    add_loss(harms, "n2", "alone", "packet-loss", NULL, 1e5, 7000);
    g_autoptr(json_t) suspects = suspects_rank(harms, links);
    assert_int_equal(json_array_size(suspects), 3);
    assert_string_equal(
        member_text(json_array_get(suspects, 0), "evidence"),
        "“updatedb” (user root) took 400 s from 4 jobs on n1, n2, on several days at 02:00.");
    assert_contains(member_text(json_array_get(suspects, 1), "evidence"),
                    "other hosts of 1 job were spared");
    assert_string_equal(member_text(json_array_get(suspects, 2), "link"), "n2--s");
    assert_near(member_number(json_array_get(suspects, 2), "lost_s"), 50, 0);
}

TEST(a_host_is_not_blamed_for_packets_that_it_only_sent)
{
    g_autoptr(json_t) harms = json_object(), links = json_array();
    add_loss(harms, "n1", "1", "packet-loss", NULL, 1e5, 50);
    add_loss(harms, "n2", "1", "binding", NULL, 1e5, 1);
    g_autoptr(json_t) suspects = suspects_rank(harms, links);
    assert_int_equal(json_array_size(suspects), 1);
    assert_null(member_text(json_array_get(suspects, 0), "host"));
    assert_string_equal(member_text(json_array_get(suspects, 0), "evidence"),
                        "Lost packets took 50.0 s from 1 job on n1. They were sent from there. "
                        "Which link lost them is unknown.");
}

RUN_TESTS(T(a_nightly_process_comes_first_and_each_job_counts_once),
          T(a_host_is_not_blamed_for_packets_that_it_only_sent))
