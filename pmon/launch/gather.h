/* Brings a job's streams from the hosts' daemons and from the inbox into the run. */
#pragma once

#include "pmon/launch/roster.h"

/* A host that cannot be reached is noted in the run, which is then partial. Fails only if the run
 * cannot be written. */
MUST_CHECK bool gather(Roster *roster, const char *inbox, GError **error);
