/* A pmon-watch document as text: its summary, and its tasks as a table that fits a width. */
#pragma once

#include "common/json.h"

typedef struct {
    int sorted_by; /* a column */
    bool is_reversed;
    const char *filter;  /* text that a row must hold, in any case; or NULL */
    const GArray *tasks; /* the ids to show; or NULL for all */
} Selection;

int rows_column_count(void);
const char *rows_column_name(int column);

/* The status's tasks that are selected, in order. */
GPtrArray *rows_select(const json_t *status, const Selection *selection);

/* The heading, and then a line for each row. */
GPtrArray *rows_lines(const json_t *status, const GPtrArray *rows, int width);

char *rows_summary(const json_t *status);

/* What a task is doing, its measures, and its pending messages and requests if the row has them. */
void rows_append_details(GString *out, const json_t *status, const json_t *row);
void rows_append_pending(GString *out, const json_t *row);

/* The same measures as the table has, for a spreadsheet. */
void rows_append_csv(GString *out, const json_t *status, const GPtrArray *rows, bool has_heading);

/* "0-3,7", from a list of numbers. */
char *ranges_text(const json_t *numbers);
