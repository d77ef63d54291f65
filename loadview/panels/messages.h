/* The messages that a picture shows. Where they would hide everything else, they are bundled. */
#pragma once

#include "loadview/panels/states.h"

/* One message, or many between the same rows; the times are then their means. */
typedef struct {
    int64_t sent_ns, received_ns;
    double count, waited_ns; /* by its receiver */
    int sender, receiver;
} Flight;

typedef struct {
    GArray *flights;                  /* in order of sending: all of the window, or the bundles */
    GArray *arrows;                   /* those of them that the timeline has room for */
    double count;                     /* of the messages that have an end in a chosen task */
    double inside_count, drawn_count; /* of those: within one row, which has no arrow; and drawn */
} Messages;

Messages *messages_new(const States *states);
void messages_free(Messages *messages);

void messages_draw_arrows(Canvas *canvas, const Messages *messages, const States *states);

/* Returns the width. */
double messages_draw_legend(Canvas *canvas, const Messages *messages, const Selection *selection,
                            Spot at);

/* Those under way at a time, where each is given at least `least_ns` to be seen in. */
GArray *messages_in_flight(const Messages *messages, int64_t time_ns, int64_t least_ns);
