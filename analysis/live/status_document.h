/* Reads a pmon-watch document, such as the one that a snapshot keeps, or the run of a job that
 * ended stuck. */
#pragma once

#include "common/json.h"

#define STATUS_FORMAT "pmon-watch"
enum { STATUS_VERSION = 1 };

static inline bool status_is(const json_t *status, const char *state)
{
    return g_strcmp0(member_text(status, "state"), state) == 0;
}

/* Or NULL. */
json_t *status_read_last(const char *run_path);

/* The findings that the run keeps. The list is empty unless its job was stuck. */
json_t *status_last_findings(const char *run_path);

/* A paragraph for each, and a line for each of its details. */
void status_append_findings(GString *out, const json_t *findings);

/* Whether the finding is of something that will not pass by itself. */
bool finding_is_hang(const json_t *finding);

/* The same, with those that are not certain. */
bool finding_may_be_hang(const json_t *finding);
