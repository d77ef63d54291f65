/* Reads the kernel's small files, past the wrappers of file calls. */
#pragma once

#include <fcntl.h>
#include <stdint.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <unistd.h>

/* The text is empty if it cannot be read. */
static inline char *kernel_text(const char *path, char *text, size_t room)
{
    long fd = syscall(SYS_openat, AT_FDCWD, path, O_RDONLY | O_CLOEXEC),
         size = fd < 0 ? 0 : syscall(SYS_read, fd, text, room - 1);
    text[size > 0 ? size : 0] = '\0';
    if (fd >= 0)
        syscall(SYS_close, fd);
    return text;
}

/* A schedstat has time on the CPU, time waiting for it, and time slices; all 0 if the kernel does
 * not count. Returns the second, or -1. */
static inline int64_t schedstat_run_delay_ns(char *text)
{
    if (strtoll(text, &text, 10) < 0)
        return -1;
    int64_t run_delay_ns = strtoll(text, &text, 10);
    return strtoll(text, NULL, 10) > 0 ? run_delay_ns : -1;
}
