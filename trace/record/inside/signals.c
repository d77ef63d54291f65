/* libpmon-signals.so, which is preloaded when tasks are sampled. It keeps the timers' SIGURG from
 * the program: one that blocks all signals would later be handed it by sigwait, and one that sets
 * a handler for it would be called. */
#include "trace/format/note.h"
#include "trace/record/inside/interpose.h"

#include <link.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <sys/syscall.h>
#include <unistd.h>

__attribute__((weak, visibility("default"))) YieldFunction pmon_trace_yield;

static const sigset_t *without_ticks(int how, const sigset_t *set, sigset_t *copy)
{
    if (!set || how == SIG_UNBLOCK || !pmon_trace_yield || pmon_trace_yield(NULL))
        return set;
    *copy = *set;
    sigdelset(copy, SIGURG);
    return copy;
}

EXPORTED int sigprocmask(int how, const sigset_t *set, sigset_t *oset)
{
    FIND_NEXT(sigprocmask, -1);
    return next(how, without_ticks(how, set, &(sigset_t){0}), oset);
}

EXPORTED int pthread_sigmask(int how, const sigset_t *newmask, sigset_t *oldmask)
{
    FIND_NEXT(pthread_sigmask, ENOSYS);
    return next(how, without_ticks(how, newmask, &(sigset_t){0}), oldmask);
}

/* SIGURG is ignored by default, so to the program the tracer's handler is the default one. */
static atomic_bool has_tracers_handler;

EXPORTED int sigaction(int sig, const struct sigaction *act, struct sigaction *oact)
{
    FIND_NEXT(sigaction, -1);
    if (sig != SIGURG || !pmon_trace_yield)
        return next(sig, act, oact);
    bool was_tracers = has_tracers_handler, is_default = act && act->sa_handler == SIG_DFL;
    if (act && !is_default)
        has_tracers_handler = !pmon_trace_yield((const void *)act->sa_handler);
    int result = next(sig, was_tracers && is_default ? NULL : act, oact);
    if (result == 0 && was_tracers && oact)
        *oact = (struct sigaction){.sa_handler = SIG_DFL};
    return result;
}

EXPORTED sighandler_t signal(int sig, sighandler_t handler)
{
    FIND_NEXT(signal, SIG_ERR);
    if (sig != SIGURG || handler == SIG_ERR)
        return next(sig, handler);
    struct sigaction old, fresh = {.sa_handler = handler, .sa_flags = SA_RESTART};
    return sigaction(sig, &fresh, &old) == 0 ? old.sa_handler : SIG_ERR;
}

/* A sample unwinds the stack, which may need the lock that this takes. */
EXPORTED int dl_iterate_phdr(int (*callback)(struct dl_phdr_info *, size_t, void *), void *data)
{
    FIND_NEXT(dl_iterate_phdr, 0);
    uint64_t tick = UINT64_C(1) << (SIGURG - 1), before = 0;
    syscall(SYS_rt_sigprocmask, SIG_BLOCK, &tick, &before, sizeof tick);
    int result = next(callback, data);
    if (!(before & tick))
        syscall(SYS_rt_sigprocmask, SIG_UNBLOCK, &tick, NULL, sizeof tick);
    return result;
}
