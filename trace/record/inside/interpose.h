/* For a wrapper that passes its call on to the function that the program would have had. */
#pragma once

#include "trace/record/writer/attributes.h"

#include <dlfcn.h>
#include <errno.h>
#include <stdbool.h>
#include <stddef.h>

/* An old dlsym calls calloc, and copes with getting nothing. */
static inline void *find_next(const char *name)
{
    static THREAD_LOCAL bool is_finding;
    if (is_finding)
        return NULL;
    int saved_errno = errno;
    is_finding = true;
    void *function = dlsym(RTLD_NEXT, name);
    is_finding = false;
    errno = saved_errno;
    return function;
}

#define FIND_NEXT(name, failure)                                                                   \
    static __typeof__(name) *next;                                                                 \
    if (!next && !(next = (__typeof__(next))find_next(#name)))                                     \
    return failure
