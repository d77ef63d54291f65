/* What each task was doing, pixel by pixel. A pixel shows the true mix of its states. */
#pragma once

#include "loadview/scene.h"

/* In the order that they are stacked. */
typedef enum {
    STATE_COMPUTING,
    STATE_RUNNABLE,
    STATE_ROBBED, /* runnable, while a finding's culprit had the CPU */
    STATE_SENDING,
    STATE_MANAGING,
    STATE_COLLECTIVE,
    STATE_HELD_UP, /* waiting, only because of a finding */
    STATE_WAITING,
    STATE_COUNT
} State;

extern const Colour state_colours[STATE_COUNT];

typedef struct {
    int columns;
    float *shares; /* by task, state and column */
    bool is_used[STATE_COUNT];
} States;

States *states_new(const Scene *scene);
void states_free(States *states);

/* The state that a task was mostly in around this time, or STATE_COUNT if it was not alive. */
State states_at(const States *states, const Scene *scene, int task, int64_t time_ns);

void states_draw_task(Canvas *canvas, const States *states, const Scene *scene, int task);

/* Returns the x after the last key. */
double states_draw_legend(Canvas *canvas, const States *states, const Scene *scene, Spot at);
