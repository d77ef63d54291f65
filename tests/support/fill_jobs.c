/* Fills a store with a month of jobs, for bench/jobs-cost.
 *
 *   fill_jobs FILE COUNT */
#include "pmond/job_store.h"

#include <stdlib.h>

static JobPart *make_part(int number, double from_s)
{
    JobPart *part = g_memdup2(&(JobPart){.program = "solver",
                                         .uid = (uint32_t)(1000 + number % 50),
                                         .from_s = from_s,
                                         .to_s = from_s,
                                         .knows_delay = true,
                                         .losses = ARRAY_OF(JobLoss)},
                              sizeof *part);
    g_snprintf(part->id, sizeof part->id, "%d", number);
    for (int step = 0; step < JOB_MOST_STEPS; step++) {
        double use[JOB_MEASURES];
        for (JobMeasure i = 0; i < JOB_MEASURES; i++)
            use[i] = g_random_double() * (i <= JOB_FAULTS || i == JOB_HOST_BUSY ? 50 : 1e9);
        part->to_s += use[JOB_SPAN];
        job_part_add_use(part, use);
    }
    for (int i = 0; i < 2; i++) {
        JobLoss loss = {"cpu-contention", .from_s = from_s, .to_s = part->to_s,
                        .lost_s = g_random_double() * 50, .high_s = 60};
        g_snprintf(loss.process, sizeof loss.process, "chore%d", g_random_int_range(0, 100));
        job_part_add_loss(part, &loss);
    }
    return part;
}

static void free_part(void *part)
{
    g_array_unref(((JobPart *)part)->losses);
    g_free(part);
}

int main(int argc, char **argv)
{
    if (argc != 3)
        return EXIT_FAILURE;
    g_autoptr(JobStore) store = job_store_open(argv[1], JOB_STORE_BYTES);
    g_autoptr(GPtrArray) parts = g_ptr_array_new_with_free_func(free_part);
    int count = (int)strtol(argv[2], NULL, 10);
    for (int number = 1; number <= count; number++) {
        g_ptr_array_add(parts, make_part(number, clock_wall_s() - 3600 -
                                                     30 * 86400.0 * (count - number) / count));
        if (parts->len < 500 && number < count)
            continue;
        if (!job_store_write(store, parts))
            return EXIT_FAILURE;
        g_ptr_array_set_size(parts, 0);
    }
    return EXIT_SUCCESS;
}
