/* libpmon-signals.so, which is preloaded when tasks are sampled. It keeps the timers' SIGURG from
 * the program: one that blocks all signals would later be handed it by sigwait, and one that sets
 * a handler for it would be called. */
#include "trace/format/note.h"
#include "trace/record/inside/interpose.h"

#include <link.h>
#include <signal.h>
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

/* Even the tracer's handler must not be called if it was put back without SA_SIGINFO. */
static void yield_to(int number, sighandler_t handler, int flags)
{
    if (number == SIGURG && handler != SIG_DFL && pmon_trace_yield)
        pmon_trace_yield((const void *)(flags & SA_SIGINFO ? handler : SIG_IGN));
}

EXPORTED int sigaction(int sig, const struct sigaction *act, struct sigaction *oact)
{
    FIND_NEXT(sigaction, -1);
    yield_to(sig, act ? act->sa_handler : SIG_DFL, act ? act->sa_flags : 0);
    return next(sig, act, oact);
}

EXPORTED sighandler_t signal(int sig, sighandler_t handler)
{
    FIND_NEXT(signal, SIG_ERR);
    yield_to(sig, handler, 0);
    return next(sig, handler);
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
