#include "loadmon/merged_sample.h"
#include "tests/support/unit.h"

#include <math.h>

static ProcessRecord process(ProcessRole role, int pid, int64_t cpu_ns, char state)
{
    return (ProcessRecord){RECORD_HEAD(RECORD_PROCESS, ProcessRecord, role),
                           pid,
                           7,
                           cpu_ns,
                           1,
                           .name = "a",
                           .state = state};
}

typedef struct {
    MergedSample merged;
    int64_t now_ns;
    GPtrArray *written;
} Merging;

static void keep(void *data, GByteArray *records, int64_t time_ns)
{
    assert_true(time_ns <= ((Merging *)data)->now_ns);
    g_ptr_array_add(((Merging *)data)->written, g_byte_array_ref(records));
}

static void add(Merging *merging, int64_t span_ns, float busy, const void *more, size_t size)
{
    LoadRecord load = {RECORD_HEAD(RECORD_LOAD, LoadRecord, 0),
                       {span_ns, {[LOAD_CPU_BUSY] = busy, [LOAD_CPU_STEAL] = NAN}}};
    g_autoptr(GByteArray) records = g_byte_array_new();
    g_byte_array_append(g_byte_array_append(records, (uint8_t *)&load, sizeof load), more, size);
    merging->now_ns += span_ns;
    merged_sample_add(&merging->merged, records, merging->now_ns, 500, keep, merging);
}

static GPtrArray *new_samples(void)
{
    return g_ptr_array_new_with_free_func((GDestroyNotify)g_byte_array_unref);
}

TEST(no_time_is_lost_and_tasks_stay_apart)
{
    g_autoptr(GPtrArray) written = new_samples();
    Merging merging = {.written = written};
    ProcessRecord first[] = {process(ROLE_TASK, 1, 10, 'S'), process(ROLE_OUTSIDER, 5, 90, 'R')},
                  second[] = {process(ROLE_TASK, 2, 20, 'R'), process(ROLE_OUTSIDER, 6, 40, 'R')};
    add(&merging, 100, 1, first, sizeof first);
    add(&merging, 300, 0, second, sizeof second);
    assert_int_equal(written->len, 0);
    add(&merging, 100, NAN, first, 0);
    const GByteArray *records = written->pdata[0];
    const struct {
        LoadRecord sample;
        ProcessRecord processes[3];
    } *taken = (const void *)records->data;
    assert_int_equal(records->len, sizeof *taken);
    assert_int_equal(taken->sample.load.span_ns, 500);
    assert_near(taken->sample.load.value[LOAD_CPU_BUSY], 0.25, 1e-6);
    assert_true(isnan(taken->sample.load.value[LOAD_CPU_STEAL]));
    assert_int_equal(taken->processes[0].state, 0);
    assert_int_equal(taken->processes[1].cpu_ns, 130);
    assert_int_equal(taken->processes[1].major_faults, 2);
    assert_int_equal(taken->processes[2].pid, 2);
}

TEST(a_task_that_is_stopped_or_goes_on_starts_a_new_sample)
{
    g_autoptr(GPtrArray) written = new_samples();
    Merging merging = {.written = written};
    for (const char *next = "RRTTTR"; *next; next++) {
        ProcessRecord task = process(ROLE_TASK, 1, 10, *next);
        add(&merging, 10, 1, &task, sizeof task);
    }
    merged_sample_flush(&merging.merged, keep, &merging);
    assert_int_equal(written->len, 3);
    for (int i = 0; i < 3; i++) {
        const LoadRecord *sample = (const void *)((GByteArray *)written->pdata[i])->data;
        assert_int_equal(sample->load.span_ns, ((int[]){20, 30, 10})[i]);
    }
}

TEST(sockets_to_one_address_add_up)
{
    g_autoptr(GPtrArray) written = new_samples();
    Merging merging = {.written = written};
    SocketsRecord sockets = {RECORD_HEAD(RECORD_SOCKETS, SocketsRecord, 0),
                             .path.span_ns = 250,
                             .acked_bytes = 1000,
                             .least_rtt_ns = 40,
                             .rtt_ns = 100,
                             .segments = 1,
                             .resent = 1};
    add(&merging, 250, 1, &sockets, sizeof sockets);
    sockets.least_rtt_ns = 60;
    sockets.rtt_ns = 200;
    sockets.segments = 3;
    add(&merging, 250, 1, &sockets, sizeof sockets);
    const SocketsRecord *sum =
        (const void *)(((GByteArray *)written->pdata[0])->data + sizeof(LoadRecord));
    assert_int_equal(sum->path.span_ns, 500);
    assert_int_equal(sum->path.age_ns, 0);
    assert_int_equal(sum->acked_bytes, 2000);
    assert_int_equal(sum->resent, 2);
    assert_near(sum->least_rtt_ns, 40, 0);
    assert_near(sum->rtt_ns, 175, 1e-3);
}

RUN_TESTS(T(no_time_is_lost_and_tasks_stay_apart),
          T(a_task_that_is_stopped_or_goes_on_starts_a_new_sample),
          T(sockets_to_one_address_add_up))
