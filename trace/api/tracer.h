/* How a part of libpmon finds the trace library, if it is there. */
#pragma once

#include "trace/format/note.h"

#include <dlfcn.h>
#include <errno.h>

/* Before the program's own constructors, which may have regions. */
#define FIND_TRACER(pointer, name)                                                                 \
    __attribute__((constructor(101))) static void find_tracer(void)                                \
    {                                                                                              \
        int saved_errno = errno;                                                                   \
        *(void **)&(pointer) = dlsym(RTLD_DEFAULT, name);                                          \
        dlerror();                                                                                 \
        errno = saved_errno;                                                                       \
    }
