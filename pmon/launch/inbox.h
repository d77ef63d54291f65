/* The run's inbox, where tasks on hosts with no pmond write their streams. */
#pragma once

#include "trace/run/stream_reader.h"

#define RUN_INBOX "inbox" /* in the run's directory */

typedef struct {
    int64_t live;   /* tasks that may still be writing */
    int64_t unseen; /* tasks spawned, less those that have begun a stream */
} TaskCount;

void inbox_count(const char *inbox, TaskCount *tasks);

/* Spares the streams that may still be written: on NFS, deleting one would kill its task. */
void inbox_clear(const char *inbox);

/* The paths of its streams. */
GPtrArray *inbox_list(const char *inbox);

/* And of those that its hosts' samplers have begun. */
GPtrArray *inbox_list_samples(const char *inbox);

/* How many threads found their host's budget used up. */
uint64_t inbox_unrecorded_threads(const char *inbox);
