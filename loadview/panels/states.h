/* What each row was doing, pixel by pixel. A pixel shows the true mix of its states. */
#pragma once

#include "draw/columns.h"
#include "loadview/panels/row_layout.h"

extern const Colour state_colours[STATE_COUNT];

/* For a bar or a dot, where the timeline's colour for waiting would be too pale. */
Colour state_solid_colour(State state);

/* A row has a layer for each state, and these. */
enum { LAYER_UNKNOWN = STATE_COUNT, LAYER_HIGHLIGHT, LAYER_PATH, LAYER_COUNT };

typedef struct {
    const RowLayout *layout;
    uint8_t *shares; /* by row, layer and column, to 255 */
    uint8_t *mostly; /* by task and column: a State */
    int *home_row;   /* for each task */
    uint16_t *moved; /* with rows by CPU, by task and column: how far below that it was */
    bool is_used[LAYER_COUNT];
} States;

States *states_new(const RowLayout *layout);
void states_free(States *states);

/* Adds a task's share of each column to LAYER_PATH arrays of columns. */
void states_read_task(const Selection *selection, int task, Window window, float *layers);

/* The state that a task was mostly in around this time, or STATE_COUNT if it was not alive or that
 * is unknown. */
State states_at(const States *states, int task, int64_t time_ns);

const Row *states_row_of(const States *states, int task, int64_t time_ns);

Colour states_colour(const Selection *selection, int layer);

void states_draw_row(Columns *columns, const States *states, guint row);

/* Before its columns are painted. They leave the hatching bare where the state is unknown. */
void states_hatch_row(Canvas *canvas, const States *states, guint row);

/* For the layers that are used. */
void states_draw_legend(Canvas *canvas, const Selection *selection, const bool *is_used, Spot at);
