/* A table of text for the terminal, with aligned columns. */
#pragma once

#include "common/base.h"

typedef struct Table Table;

/* `alignment` has an 'l' or an 'r' for each column. */
Table *table_new(const char *alignment);
void table_free(Table *table);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Table, table_free)

/* Adds the next cell, row by row. Control characters are escaped. */
void table_cell(Table *table, const char *format, ...) G_GNUC_PRINTF(2, 3);

/* Adds a cell for each string, up to a NULL. */
void table_cells(Table *table, ...) G_GNUC_NULL_TERMINATED;

void table_print(const Table *table);
