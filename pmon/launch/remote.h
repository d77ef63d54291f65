/* Runs shell commands as the user, here or on other hosts: by ssh, or by PMON_RSH or PVM_RSH. */
#pragma once

#include "common/base.h"

typedef struct {
    const char *host; /* NULL for this one */
    char *script;
    int output; /* a file for what it writes, or -1 to have one made; -1 again if it wrote nothing
                 */
    bool has_succeeded;
} Errand;

/* A GArray of Errand, which owns their scripts and files. */
GArray *errands_new(void);
Errand *errands_add(GArray *errands, const char *host, char *script);

/* Several at a time. */
void errands_run(GArray *errands);

/* NULL for ssh. */
const char *remote_shell(void);
