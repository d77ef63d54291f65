/* The lab's first process. It makes the namespaces, and they all end when it does. */
#pragma once

#include "lab/services.h"

/* Call as the first process of a new PID namespace. Writes one line to `report`: empty once the
 * lab is ready, else what went wrong. */
G_NORETURN void lab_run_inside(const Lab *lab, const LabServices *services, char *const *cgroups,
                               int report);
