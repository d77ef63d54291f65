/* Why a job's own threads took each other's CPUs, and how much of that a better launch would save.
 */
#pragma once

#include "analysis/causes/cause.h"

/* After host_delays_find. Turns crowding into `binding` where CPUs stood idle, leaves of its delays
 * what could be saved, and adds those of threads that shared cores. */
void crowding_judge(Baseline *baseline);

/* The layout of a finding's host, and the launch that would suit it. */
void crowding_add_facts(const Baseline *baseline, const Finding *finding, json_t *facts);

/* As in "export OMP_NUM_THREADS=2". */
#define SET_THREADS "[{thread_variable}={fitting_threads}|{fitting_threads} threads a {noun}]"
