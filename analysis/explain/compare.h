/* Why one run was slower than another, and how runs of different sizes scale. */
#pragma once

#include "analysis/explain/explain.h"

/* What is kept of an explanation, so that only one run is open at a time. */
typedef struct {
    char *path;
    int64_t wall_ns, ideal_ns;
    int tasks, hosts;
    bool is_complete;
    Breakdown breakdown;
    json_t *findings; /* those on hosts and links, by the words for their culprits */
} Result;

Result result_of(const Explanation *explanation);
void result_clear(void *result);

/* Of two or more. Reasons are given for the slowest against the fastest, if they have as many
 * tasks; else for what the largest lost against a perfect speed-up of the smallest. */
json_t *compare_to_json(const GArray *results);
void compare_print(const json_t *document);
