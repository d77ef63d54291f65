/* A timer on the thread's CPU time interrupts it with SIGURG, which nothing dies of. The kernel
 * sends it on the way back to user mode, so it never makes a system call fail. */
#include "trace/record/inside/inside.h"

#include "trace/format/note.h"
#include "trace/record/inside/collectors.h"
#include "trace/record/inside/modules.h"
#include "trace/record/inside/team.h"
#include "trace/record/writer/board_writer.h"
#include "trace/record/writer/old_glibc.h"

#include <signal.h>
#include <ucontext.h>
#include <unistd.h>

enum { TICK_NS = 1000000, METER_INTERVAL_NS = 5000, MOST_TIMERS = 1024 };

/* Linux's CPUCLOCK_PROF of the calling thread, which counts only the ticks that found it running.
 * By the exact clock, one sample would get all the time that the thread ran between ticks. */
static const clockid_t ticked_clock = -4;

/* Every thread's timer, so that any can stop them all. */
static struct {
    _Atomic(Inside *) of_threads[MOST_TIMERS];
    atomic_bool have_yielded;
} timers;

void inside_configure(Volunteer *volunteer)
{
    if (!run_options.samples && !run_options.memory)
        return;
    modules_update();
    if (run_options.samples)
        samples_configure(volunteer);
    if (run_options.memory)
        blocks_configure();
}

static const char *interrupted_at(const ucontext_t *context)
{
#if defined(__x86_64__)
    return (const char *)context->uc_mcontext.gregs[REG_RIP];
#elif defined(__aarch64__)
    return (const char *)context->uc_mcontext.pc;
#else
    return NULL;
#endif
}

static void on_tick(int number, siginfo_t *about, void *context)
{
    Recorder *recorder = &own_recorder;
    if (about->si_code != SI_TIMER || !recorder->inside.has_timer)
        return;
    KEEP_ERRNO;
    int64_t before_ns = recorder->inside.ticked_ns, began_ns = clock_read_ns(CLOCK_MONOTONIC_RAW);
    recorder->inside.ticked_ns = clock_read_ns(ticked_clock);
    bool is_working = interrupted_at(context) && !team_is_waiting();
    if (!recorder->stream.header) {
        if (is_working && !recorder->depth)
            samples_take(recorder, interrupted_at(context), recorder->inside.ticked_ns - before_ns);
        return;
    }
    /* Inside the runtime or the tracer, the task is not computing, and the stream is in use. */
    if (!recorder->depth && board_state(recorder)->gap == GAP_NONE) {
        recorder_hold(recorder);
        if (run_options.samples && is_working)
            samples_take(recorder, interrupted_at(context), recorder->inside.ticked_ns - before_ns);
        if (run_options.memory) {
            recorder_write_head(recorder, RECORD_CPU, recorder->cpu, clock_now(&recorder->clock));
            blocks_write(recorder);
            faults_write(recorder);
        }
        recorder->stream.header->overhead_ns += clock_read_ns(CLOCK_MONOTONIC_RAW) - began_ns;
        recorder_let_go(recorder);
    }
}

EXPORTED YieldFunction pmon_trace_yield;

int pmon_trace_yield(const void *handler)
{
    if (!handler || handler == (const void *)on_tick)
        return timers.have_yielded;
    timers.have_yielded = true;
    for (int i = 0; i < MOST_TIMERS; i++) {
        const Inside *inside = timers.of_threads[i];
        if (inside)
            kernel_timer_repeat(inside->timer, 0);
    }
    return true;
}

static bool replace_timer(Inside *old, Inside *fresh)
{
    for (int i = 0; i < MOST_TIMERS; i++)
        if (atomic_compare_exchange_strong(&timers.of_threads[i], &(Inside *){old}, fresh))
            return true;
    return false;
}

/* A handler of the program's own is left alone. */
static bool start_timer(Recorder *recorder)
{
    struct sigaction before,
        action = {.sa_sigaction = on_tick, .sa_flags = SA_SIGINFO | SA_RESTART};
    sigfillset(&action.sa_mask);
    struct sigevent event = {.sigev_notify = SIGEV_THREAD_ID, .sigev_signo = SIGURG};
    event._sigev_un._tid = thread_id();
    if (sigaction(SIGURG, NULL, &before) != 0 ||
        (before.sa_handler != SIG_DFL && before.sa_sigaction != on_tick) ||
        sigaction(SIGURG, &action, NULL) != 0 ||
        kernel_timer_create(CLOCK_THREAD_CPUTIME_ID, &event, &recorder->inside.timer) != 0)
        return false;
    recorder->inside.ticked_ns = clock_read_ns(ticked_clock);
    recorder->inside.has_timer = true;
    sigset_t tick;
    sigemptyset(&tick);
    sigaddset(&tick, SIGURG);
    return pthread_sigmask(SIG_UNBLOCK, &tick, NULL) == 0 &&
           replace_timer(NULL, &recorder->inside) && !timers.have_yielded &&
           kernel_timer_repeat(recorder->inside.timer, TICK_NS) == 0;
}

void inside_begin(Recorder *recorder)
{
    if (run_options.counters) {
        meter_open(recorder);
        recorder->count_interval_ns = METER_INTERVAL_NS;
    }
    if (run_options.memory) {
        if (!faults_open(recorder))
            recorder_write_head(recorder, RECORD_UNAVAILABLE, UNAVAILABLE_FAULTS, 0);
        blocks_write(recorder);
    }
    if ((run_options.samples || run_options.memory) && !recorder->inside.has_timer &&
        !start_timer(recorder) && run_options.samples)
        recorder_write_head(recorder, RECORD_UNAVAILABLE, UNAVAILABLE_SAMPLES, 0);
    if (run_options.samples)
        recorder->stream.header->flags |= STREAM_SAMPLED;
    if (run_options.samples && recorder->leads) {
        modules_update();
        samples_write_held(recorder);
    }
}

void inside_write(Recorder *recorder)
{
    KEEP_ERRNO;
    if (run_options.samples)
        modules_update();
    if (run_options.counters)
        meter_write(recorder);
    if (run_options.memory) {
        blocks_write(recorder);
        faults_write(recorder);
    }
}

void inside_finish(Recorder *recorder)
{
    if (recorder->inside.has_timer) {
        recorder->inside.has_timer = false;
        replace_timer(&recorder->inside, NULL);
        kernel_timer_delete(recorder->inside.timer);
        if (timers.have_yielded && run_options.samples && recorder->stream.header)
            recorder_write_head(recorder, RECORD_UNAVAILABLE, UNAVAILABLE_SAMPLES, 0);
    }
    recorder->inside.resident_due_ns = 0;
}

void inside_release(Recorder *recorder)
{
    meter_close(recorder);
    faults_close(recorder);
}

void inside_forget_parent(void)
{
    own_recorder.inside.has_timer = false;
    if (run_options.samples)
        samples_forget_parent();
    for (int i = 0; i < MOST_TIMERS && (run_options.samples || run_options.memory); i++)
        timers.of_threads[i] = NULL;
}

void inside_begin_thread(void)
{
    if (!run_options.samples)
        return;
    samples_begin_thread();
    start_timer(&own_recorder);
}

void inside_write_team(Recorder *recorder)
{
    if (run_options.samples)
        samples_write_held(recorder);
}
