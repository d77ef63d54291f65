/* The user's command as a child, which gets its signals and ends as it would have alone. */
#pragma once

#include "common/base.h"

#include <sys/types.h>

typedef struct {
    pid_t pid;
    int status; /* from waitpid, once it has ended */
    bool has_ended;
    int64_t begun_ns, ran_ns; /* the second is as of the last wait */
    int witness; /* a socket to a process in our group that tells of the signals it gets */
} Job;

/* From then on, signals that are sent to this process alone go to the job. If the command cannot
 * be run, the job has ended with the status that a shell would give. */
MUST_CHECK bool job_start(Job *job, char *const *command, char *const *environment, GError **error);

/* Returns whether it has ended. */
bool job_wait(Job *job, int timeout_ms);

/* For a child of this process that may be interrupted. */
void job_restore_signals(void);

/* As a shell reports it. */
int job_exit_status(const Job *job);

/* Ends this process by the signal that ended the job, if one did. */
void job_mimic_death(const Job *job);
