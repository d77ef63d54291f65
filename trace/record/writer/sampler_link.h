/* Reaches the run's own sampler on this host, and starts it if there is none. Its socket has no
 * file, so whoever binds that name first is the one to start it. */
#pragma once

#include "trace/record/writer/descriptor.h"

/* Reads the environment. */
void sampler_link_configure(const char *run_id);

/* `create_file` makes the one for the samples, or returns -1. */
void sampler_link_start(int (*create_file)(void));

/* Its `fd` is -1 unless a process of this user answers. */
Descriptor sampler_link_call(void);
