/* What glibc moved or renamed after 2.28, so that a library built on a newer one still loads there.
 * See also trace/record/old-glibc.sh. */
#pragma once

#include <fcntl.h>
#include <signal.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

/* As fstatat. */
static inline int status_at(int directory, const char *path, struct stat *status, int flags)
{
#ifdef SYS_newfstatat
    return (int)syscall(SYS_newfstatat, directory, path, status, flags);
#else
    return fstatat(directory, path, status, flags);
#endif
}

static inline int status_of(int fd, struct stat *status)
{
    return status_at(fd, "", status, AT_EMPTY_PATH);
}

/* The kernel's timers, which have plain numbers. */
static inline int kernel_timer_create(clockid_t clock, struct sigevent *event, int *timer)
{
    return (int)syscall(SYS_timer_create, clock, event, timer);
}

static inline int kernel_timer_repeat(int timer, long step_ns)
{
    return (int)syscall(SYS_timer_settime, timer, 0,
                        &(struct itimerspec){{0, step_ns}, {0, step_ns}}, NULL);
}

static inline void kernel_timer_delete(int timer)
{
    syscall(SYS_timer_delete, timer);
}
