/* The Slurm allocation that `pmon run` may be in. */
#pragma once

#include "common/base.h"

/* Or NULL, outside of one. */
const char *batch_job_id(void);

/* Never NULL. */
GStrv batch_hosts(void);

/* Has srun pass a variable on, even after `sbatch --export=NONE`. Takes the environment. */
GStrv batch_export(GStrv environment, const char *name);
