/* The chosen part of a run as a sequence of plain events, in which every state that begins ends. */
#pragma once

#include "common/heap.h"
#include "trace/convert/export/export.h"

#include <math.h>

typedef enum {
    PLAY_BEGIN, /* of a task */
    PLAY_END,
    PLAY_ENTER,
    PLAY_LEAVE,
    PLAY_SEND,
    PLAY_SENT, /* a send that went on after its call is complete */
    PLAY_POST, /* a receive begins, which a later call completes */
    PLAY_RECEIVE,
    PLAY_COLLECTIVE_BEGIN,
    PLAY_COLLECTIVE_END,
    PLAY_MARK,
    PLAY_COUNTER,
    PLAY_LOAD, /* holds from then on */
} PlayKind;

typedef struct {
    int64_t time_ns;
    PlayKind kind;
    int task, host;
    int32_t site; /* that is entered or left, or that begins a collective; a mark's region */
    uint64_t calls, bytes; /* that a state stood for */
    int peer;              /* a task, or NOBODY */
    int32_t tag;
    uint32_t context;
    uint64_t id;       /* the same for a message's two ends, if both are played; else 0 */
    uint32_t index;    /* in its task's list */
    int64_t posted_ns; /* of a receive */
    bool is_deferred;  /* its beginning and its end are in different calls, and both are played */
    bool is_internal;  /* a collective's own message */
    const CollectiveCall *collective_call;
    double value;
    const HostLoad *load;
    uint32_t lapses; /* a bit for each measure of load that was known until now, and no longer is */
} PlaybackEvent;

/* For a format whose values may be NaN. Without that, the value before would hold on. */
static inline bool playback_sets_measure(const PlaybackEvent *event, int measure)
{
    return !isnan(event->load->value[measure]) || event->lapses >> measure & 1;
}

/* For the other formats. */
void playback_lose_lapses(Export *export, const PlaybackEvent *event);

typedef struct Playback Playback;

/* All chosen tasks and their hosts, in order of time. */
Playback *playback_of_all(Export *export);
/* One task, or with NOBODY one host. */
Playback *playback_of_one(Export *export, int task, int host);
void playback_free(Playback *playback);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Playback, playback_free)

/* NULL at the end, or once the command is interrupted. It is valid until the next. */
const PlaybackEvent *playback_next(Playback *playback);
