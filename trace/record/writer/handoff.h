/* Where a stream goes: to this host's pmond, or with none, into the run's inbox if this host can
 * see it, or else into a directory that ssh can fetch. The run's own sampler is then told of it. */
#pragma once

#include "trace/format/load_page.h"
#include "trace/record/writer/stream.h"

/* The connection by which a thread's life is followed. */
typedef struct {
    Descriptor connection;
    bool has_daemon;      /* or else it is to the sampler, if anywhere */
    int64_t check_due_ns; /* of whether the sampler is still there */
    int restarts;
} Handoff;

/* Reads the environment. Returns whether this process is part of a traced run. */
bool handoff_configure(void);

/* As any process of the job begins, so that its start-up is sampled too. */
void handoff_ensure_sampling(void);

/* Tells the run why this process leaves no trace. */
void handoff_leave_word(uint32_t flags);

/* Opens a stream that someone will gather. `page` may be NULL. */
bool handoff_open(Stream *stream, Handoff *handoff, const LoadPage *page, Opening opening);

/* Once it knows how many ranks share the run. */
void handoff_share_room(Stream *stream, int ranks);

/* Now and then. Takes pmond's reply, if the process still lacks its host's budget; or starts the
 * sampler again, if it has ended with another step of the job. */
void handoff_listen(Stream *stream, Handoff *handoff, int64_t now_ns);

/* If the pmond that had the stream has gone, passes it to a new one. If there is none, or pmond
 * refused it, copies it to the inbox. */
void handoff_rescue(Stream *stream, Handoff *handoff);

/* Or NULL. */
const LoadPage *handoff_map_load_page(void);
