/* The timeline: each host's tasks with its load beneath them, and the messages between them. */
#pragma once

#include "loadview/messages.h"
#include "loadview/states.h"
#include "loadview/strips.h"

/* The room that it needs around the scene's plot. */
enum { TIMELINE_LABELS_WIDTH = 150, TIMELINE_HEADROOM = 26, TIMELINE_FOOT = 82 };

/* Everything that does not depend on the cursor, worked out once. */
typedef struct {
    Scene *scene;
    States *states;
    Strips *strips;
    Messages *messages;
} Timeline;

/* Takes the scene. */
Timeline *timeline_new(Scene *scene);
void timeline_free(Timeline *timeline);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Timeline, timeline_free)

void timeline_draw(Canvas *canvas, const Timeline *timeline);

/* With `hides_future`, what lies past the cursor is faded. */
void timeline_draw_cursor(Canvas *canvas, const Timeline *timeline, int64_t time_ns,
                          bool hides_future);

/* A time, to as many digits as the window needs. */
Short timeline_format_time(const Scene *scene, int64_t time_ns);
