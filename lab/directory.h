/* The directory in which a running lab keeps everything: $PMON_LAB_DIR, or one under /tmp. */
#pragma once

#include "lab/description.h"

#include <sys/types.h>

/* Where commands run for the switches, which all share one namespace. */
#define LAB_SWITCHES "_switches"
#define LAB_DESCRIPTION "description"

/* A path inside it. `node` and `name` may each be NULL. */
char *lab_path(const char *node, const char *name);

/* Takes the directory for this process's lifetime, clearing what a killed lab left. */
MUST_CHECK bool lab_directory_claim(GError **error);

/* The process that holds it: -1 if none does, 0 if that is not visible from here. */
pid_t lab_directory_holder(void);

/* Whether a lab, running or killed, has been here. */
bool lab_directory_exists(void);

/* The running lab's description. */
Lab *lab_read_running(GError **error);
