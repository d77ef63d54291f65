/* Runs commands on a lab's hosts, as rsh would. A host's first process is its agent.
 *
 * A process cannot enter a sibling's PID namespace, and PVM must start processes on one host from
 * another. So the caller passes its descriptors over a socket, and the agent does the rest. */
#pragma once

#include "common/base.h"

/* Returns a listening socket, or -1. */
int agent_listen(const char *node, GError **error);

/* `overrides` are NAME=VALUE, and outrank the caller's environment. */
G_NORETURN void agent_serve(int listener, char *const *overrides);

/* Runs a command with this process's environment, directory and standard streams, passing signals
 * on. Returns its exit status as a shell reports it, or -1. */
int agent_run(const char *node, char *const *command, GError **error);

/* Runs a shell script. If it fails, the error has what it printed. */
MUST_CHECK bool agent_run_script(const char *node, const char *script, GError **error);
