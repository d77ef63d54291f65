#include "pmond/job_store.h"
#include "tests/support/unit.h"

#include <signal.h>
#include <sys/resource.h>
#include <sys/stat.h>

static bool put(JobStore *store, const char *id, uint32_t uid, double from_s)
{
    g_autoptr(GArray) losses = ARRAY_OF(JobLoss);
    JobPart part = {.program = "o'; DROP--",
                    .uid = uid,
                    .from_s = from_s,
                    .to_s = from_s + 10,
                    .losses = losses};
    g_strlcpy(part.id, id, sizeof part.id);
    job_part_add_loss(&part, &(JobLoss){"cpu-contention", "backup", .from_s = from_s,
                                        .to_s = from_s + 5, .lost_s = 2});
    job_part_add_loss(&part, &(JobLoss){"cpu-contention", "cron", 9, .from_s = from_s,
                                        .to_s = from_s + 5, .lost_s = 1});
    g_autoptr(GPtrArray) parts = g_ptr_array_new();
    g_ptr_array_add(parts, &part);
    for (int time = 0; time < 2; time++)
        if (!job_store_write(store, parts))
            return false;
    return true;
}

/* The limit on files would hold for a log too. */
static void ignore_message(const char *domain, GLogLevelFlags level, const char *text, void *data)
{
}

static size_t count(JobStore *store, const char *id, int64_t uid)
{
    g_autoptr(json_t) parts = job_store_read(store, &(JobQuery){id, uid, 0, .to_s = 1e12}, 100000);
    return json_array_size(parts);
}

TEST(a_job_is_stored_once_and_found_by_its_id_and_its_user)
{
    g_autoptr(JobStore) store = job_store_open("ids.db", JOB_STORE_BYTES);
    assert_true(put(store, "12", 7, 100) && put(store, "120", 8, 200) &&
                put(store, "5.server", 7, 300) && put(store, "", 7, 400));
    assert_int_equal(count(store, "12", -1), 1);
    assert_int_equal(count(store, "12", 8), 0);
    assert_int_equal(count(store, "5", 7), 1);
    assert_int_equal(count(store, NULL, 7), 2);
    g_autoptr(json_t) harm = job_store_harm(store, &(JobQuery){NULL, 7, 0, .to_s = 1e12});
    const json_t *culprit = json_array_get(json_object_get(harm, "culprits"), 0);
    assert_near(member_number(culprit, "lost_s"), 4, 0);
    assert_int_equal(member_integer(culprit, "jobs"), 2);
    g_autoptr(json_t) hidden =
        job_store_harm(store, &(JobQuery){NULL, 7, 0, 1e12, .hides_others = true});
    culprit = json_array_get(json_object_get(hidden, "culprits"), 0);
    assert_near(member_number(culprit, "lost_s"), 6, 0);
    assert_int_equal(member_integer(culprit, "jobs"), 2);
}

TEST(the_oldest_give_way_within_the_size)
{
    JobStore *store = job_store_open("small.db", 256 << 10);
    for (int i = 1; i <= 1000; i++) {
        g_autofree char *id = g_strdup_printf("%d", i);
        assert_true(put(store, id, 7, i));
    }
    assert_true(count(store, "1", -1) == 0 && count(store, "1000", -1) == 1 &&
                count(store, NULL, -1) > 100);
    job_store_close(store);
    struct stat status;
    assert_true(stat("small.db", &status) == 0 && status.st_size <= 256 << 10 &&
                (status.st_mode & 077) == 0);
}

TEST(a_disk_that_was_full_loses_nothing_stored_and_a_damaged_file_is_set_aside)
{
    g_autoptr(JobStore) store = job_store_open("full.db", JOB_STORE_BYTES);
    assert_true(put(store, "1", 7, 1));
    struct rlimit usual;
    getrlimit(RLIMIT_FSIZE, &usual);
    signal(SIGXFSZ, SIG_IGN);
    GLogFunc logger = g_log_set_default_handler(ignore_message, NULL);
    setrlimit(RLIMIT_FSIZE, &(struct rlimit){4096, usual.rlim_max});
    bool was_written = put(store, "2", 7, 2);
    size_t read_meanwhile = count(store, NULL, -1);
    setrlimit(RLIMIT_FSIZE, &usual);
    g_log_set_default_handler(logger, NULL);
    assert_true(!was_written && read_meanwhile == 1);
    assert_true(put(store, "2", 7, 2) && count(store, NULL, -1) == 2);

    g_autofree char *junk = g_strnfill(8192, 'x');
    put_file("damaged.db", junk);
    g_autoptr(JobStore) damaged = job_store_open("damaged.db", JOB_STORE_BYTES);
    assert_false(put(damaged, "1", 7, 1));
    assert_true(put(damaged, "1", 7, 1));
}

RUN_TESTS(T(a_job_is_stored_once_and_found_by_its_id_and_its_user),
          T(the_oldest_give_way_within_the_size),
          T(a_disk_that_was_full_loses_nothing_stored_and_a_damaged_file_is_set_aside))
