/* Which program or library an address lies in, for a signal handler, which may not call dladdr. */
#pragma once

#include <stdbool.h>

#include <link.h>

/* At load, and then at call boundaries: never in a handler. */
void modules_update(void);

/* NULL if it is unknown. Only `l_addr` and `l_name` are sure to be set. */
const struct link_map *modules_find(const void *address);

/* Whether it is that of a language or of a library for files, whose lines say nothing to a user. */
bool modules_is_runtime(const struct link_map *module);

/* The innermost return address on the stack, from `inner` on, that is in no such module; or NULL.
 */
const void *modules_find_own_frame(const void *inner);
