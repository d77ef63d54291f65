/* Finds the functions that the wrappers stand in front of. Keeps errno. */
#pragma once

#include <stdbool.h>

/* The next definition after ours, or NULL. An interpreter loads libraries where the usual search
 * does not look, so those of the code at `caller` are tried too. */
void *symbol_next(const char *name, const void *caller);

/* The definition that the program uses, or else the one that the code at `neighbour` does. */
void *symbol_near(const char *name, const void *neighbour);

/* Whether the program has asked a library's handle for a function of MPI that has a wrapper. */
bool symbol_was_looked_up(void);
