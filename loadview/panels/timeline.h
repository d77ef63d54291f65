/* The timeline: each host's tasks with its load beneath them, and the messages between them. */
#pragma once

#include "loadview/panels/messages.h"
#include "loadview/panels/strips.h"

/* The room that it needs below its plot, left of it, and above it. */
enum { TIMELINE_FOOT = 96 };
double timeline_labels_width(const Selection *selection);
double timeline_headroom(const Selection *selection);

/* Everything that does not depend on the cursor, worked out once. */
typedef struct {
    RowLayout *layout;
    States *states;
    Strips *strips;
    Messages *messages;
} Timeline;

/* Takes the layout. */
Timeline *timeline_new(RowLayout *layout);
void timeline_free(Timeline *timeline);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Timeline, timeline_free)

void timeline_draw(Canvas *canvas, const Timeline *timeline);

/* With `hides_future`, what lies past the cursor is faded. */
void timeline_draw_cursor(Canvas *canvas, const Timeline *timeline, int64_t time_ns,
                          bool hides_future);
