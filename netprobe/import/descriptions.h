/* The names in InfiniBand's node descriptions, which are free text. */
#pragma once

#include <stdbool.h>

/* The host of "n1 HCA-1" or "n1 mlx5_0", or NULL if it names none. `adapter`, unless NULL, is given
 * the second word or NULL. */
char *description_host(const char *description, char **adapter);

/* Whether the adapter is an aggregation node. */
bool description_is_of_switch(const char *description);

/* One word for a switch. It may be empty. */
char *description_switch(const char *description);
