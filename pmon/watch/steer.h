/* Changes what chosen tasks record, and stops and continues them. `tasks` is an array of int. */
#pragma once

#include "pmon/watch/lookout.h"

/* The texts may be NULL. Each is a list, separated by commas, of names or patterns. */
typedef struct {
    bool sets_recording;
    Recording recording;
    const char *off, *on; /* these may also name kinds of call; "all" turns everything on */
    const char *breaks;   /* replaces those before; "none" clears them */
    bool releases;
} Steering;

MUST_CHECK bool steer_tasks(Lookout *lookout, const GArray *tasks, const Steering *steering,
                            GError **error);

/* `name` is as kill takes it. It is sent as the user, by ssh where need be. */
MUST_CHECK bool signal_tasks(Lookout *lookout, const GArray *tasks, const char *name,
                             GError **error);

/* Lets go those that are stopped, and those at a break. */
MUST_CHECK bool continue_tasks(Lookout *lookout, const GArray *tasks, GError **error);

/* Or NULL, if it is not running. */
char *debugger_command(const Lookout *lookout, int task);

/* The running processes of some tasks on one host. */
typedef struct {
    const char *host, *reach; /* the second is NULL for this host */
    GString *pids;            /* each after a space */
} HostProcesses;

GArray *processes_by_host(const Lookout *lookout, const GArray *tasks);
