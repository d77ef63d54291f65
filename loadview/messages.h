/* The messages that a picture shows. All of them would hide everything else. */
#pragma once

#include "loadview/scene.h"

typedef struct {
    int64_t sent_ns, received_ns;
    int64_t waited_ns; /* by its receiver */
    int sender, receiver;
} Flight;

typedef struct {
    GArray *flights; /* of the window, in order of sending */
    GArray *arrows;  /* those of them that the timeline has room for */
} Messages;

Messages *messages_new(const Scene *scene);
void messages_free(Messages *messages);

void messages_draw_arrows(Canvas *canvas, const Messages *messages, const Scene *scene);
void messages_draw_legend(Canvas *canvas, const Messages *messages, Spot at);

/* Those under way at a time, where each is given at least `least_ns` to be seen in. */
GArray *messages_in_flight(const Messages *messages, int64_t time_ns, int64_t least_ns);
