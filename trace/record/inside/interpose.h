/* For a wrapper that passes its call on to the function that the program would have had. */
#pragma once

#include <dlfcn.h>
#include <errno.h>
#include <stdbool.h>
#include <stddef.h>

#define EXPORTED __attribute__((visibility("default")))

/* An old dlsym calls calloc, and copes with getting nothing. */
static inline void *find_next(const char *name)
{
    static _Thread_local __attribute__((tls_model("initial-exec"))) bool is_finding;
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
