/* libpmon-memory.so, which `pmon run --memory` preloads beside the trace library. It passes every
 * call on to the allocator that the program would have had. */
#include "trace/format/note.h"
#include "trace/record/inside/interpose.h"

#include <malloc.h>
#include <stdlib.h>
#include <sys/mman.h>

#define CALLER __builtin_return_address(0)

__attribute__((weak, visibility("default"))) BlockFunction pmon_trace_block;

static void *tell(void *address, size_t size, int fd, const void *caller)
{
    if (pmon_trace_block && address != MAP_FAILED)
        pmon_trace_block(address, size, fd, caller);
    return address;
}

EXPORTED void *malloc(size_t size)
{
    FIND_NEXT(malloc, NULL);
    return tell(next(size), size, -1, CALLER);
}

EXPORTED void *calloc(size_t nmemb, size_t size)
{
    FIND_NEXT(calloc, NULL);
    return tell(next(nmemb, size), nmemb * size, -1, CALLER);
}

EXPORTED void *realloc(void *ptr, size_t size)
{
    FIND_NEXT(realloc, NULL);
    return tell(next(tell(ptr, 0, -1, NULL), size), size, -1, CALLER);
}

EXPORTED void *aligned_alloc(size_t alignment, size_t size)
{
    FIND_NEXT(aligned_alloc, NULL);
    return tell(next(alignment, size), size, -1, CALLER);
}

EXPORTED void *memalign(size_t alignment, size_t size)
{
    FIND_NEXT(memalign, NULL);
    return tell(next(alignment, size), size, -1, CALLER);
}

EXPORTED int posix_memalign(void **memptr, size_t alignment, size_t size)
{
    FIND_NEXT(posix_memalign, ENOMEM);
    int result = next(memptr, alignment, size);
    if (result == 0)
        tell(*memptr, size, -1, CALLER);
    return result;
}

EXPORTED void free(void *ptr)
{
    FIND_NEXT(free, );
    next(tell(ptr, 0, -1, NULL));
}

EXPORTED void *mmap(void *addr, size_t len, int prot, int flags, int fd, off_t offset)
{
    FIND_NEXT(mmap, MAP_FAILED);
    return tell(next(addr, len, prot, flags, fd, offset), prot == PROT_NONE ? 0 : len,
                flags & MAP_ANONYMOUS ? -1 : fd, CALLER);
}

#if __WORDSIZE == 64
EXPORTED __typeof__(mmap64) mmap64 __attribute__((alias("mmap")));
#endif

EXPORTED int munmap(void *addr, size_t len)
{
    FIND_NEXT(munmap, -1);
    return next(tell(addr, 0, -1, NULL), len);
}
