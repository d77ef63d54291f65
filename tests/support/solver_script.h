/* A run with all that the views draw: nested regions, source lines, marks and messages of many
 * sizes. Each round takes 10 ms, but 20 in the middle third, when a hog takes half of the last
 * task's CPU. */
#pragma once

#include "tests/support/script.h"

typedef struct {
    int tasks, hosts, rounds;
    const char *name;  /* of the hog and the innermost region, and part of the others; or NULL */
    bool crashes;      /* task 1 dies in the last round */
    bool misses_ticks; /* each host counts 10% of its CPUs as busy, which is less than the job's */
} SolverScript;

void script_solver(const char *path, SolverScript script);

/* The payload of a task's message in a round. */
static inline uint64_t script_solver_bytes(int task, int round)
{
    return UINT64_C(64) << (round * 5 + task) % 12;
}
