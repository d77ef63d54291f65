/* What Slurm still knows of a job, through its own commands. */
#pragma once

#include "common/json.h"

/* {id, hosts, from_s, state, cpus}, or NULL. `id` may be an array's, as in 12_3; the answer has the
 * number that its cgroups go by. */
json_t *slurm_ask_job(const char *id);

/* All its nodes, or NULL. */
char *slurm_ask_hosts(void);
