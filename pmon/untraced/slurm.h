/* What Slurm still knows of a job, through its own commands. */
#pragma once

#include "common/json.h"

/* {id, label, hosts, from_s, state, cpus}, or NULL. An array's task is asked for and labelled
 * as in 12_3, and its `id` is the number that its cgroups go by. */
json_t *slurm_ask_job(const char *id);

/* All its nodes, or NULL. */
char *slurm_ask_hosts(void);
