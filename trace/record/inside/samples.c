#include "trace/record/inside/samples.h"

#include "trace/record/inside/held_samples.h"
#include "trace/record/inside/modules.h"
#include "trace/record/inside/python.h"
#include "trace/record/inside/team.h"
#include "trace/record/writer/board_writer.h"
#include "trace/record/writer/definitions.h"

#include <execinfo.h>
#include <sys/mman.h>

enum { PENDING_LOCK_NS = 200000 };

static _Atomic(HeldSamples *) of_lanes[MOST_LANES];
static Volunteer *volunteer;

/* The main thread's time that waits for Python to say which line has it. */
static volatile int64_t owed_ns, answered_ns;

void samples_configure(Volunteer *how)
{
    volunteer = how;
    backtrace((void *[1]){NULL}, 1); /* its first use loads a library */
}

/* A site is the address after its instruction. */
static const char *own_site(const char *address)
{
    const char *outer =
        modules_is_runtime(modules_find(address)) ? modules_find_own_frame(address) : NULL;
    return outer ? outer : address + 1;
}

static uint16_t define_sampled(Recorder *recorder, Site site)
{
    uint16_t slot = (uint16_t)hash_slot((uintptr_t)site.address + site_line(site), SAMPLE_BITS);
    Site *known = &recorder->tables->sampled[slot];
    if (known->address != site.address || known->caller != site.caller) {
        const struct link_map *module = site_line(site) ? NULL : modules_find(site.address);
        if (site_line(site))
            define_script_site(recorder, FIRST_SAMPLE_SITE + slot, site);
        else
            define_code_site(recorder, FIRST_SAMPLE_SITE + slot, module, site.address);
        *known = module || site_line(site) ? site : (Site){NULL, NULL};
    }
    return FIRST_SAMPLE_SITE + slot;
}

void samples_begin_thread(void)
{
    int lane = team_own_lane();
    if (lane < 0 || of_lanes[lane])
        return;
    HeldSamples *held =
        mmap(NULL, sizeof *held, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    of_lanes[lane] = held == MAP_FAILED ? NULL : held;
}

void samples_forget_parent(void)
{
    owed_ns = answered_ns = 0; /* the child's CPU clock begins anew */
    for (int lane = 0; lane < team_lane_count(); lane++) {
        HeldSamples *held = atomic_exchange(&of_lanes[lane], NULL);
        if (held)
            munmap(held, sizeof *held);
    }
}

/* Nobody waits for it, since a signal's handler must not. */
static HeldSamples *try_lock(int lane)
{
    HeldSamples *held = lane >= 0 ? of_lanes[lane] : NULL;
    return held && !atomic_exchange(&held->is_locked, true) ? held : NULL;
}

static void charge(Recorder *recorder, Site site, int64_t cpu_ns)
{
    HeldSamples *held = recorder->stream.header ? NULL : try_lock(team_own_lane());
    if (held) {
        held_samples_add(held, (SiteSample){site, clock_read_ns(CLOCK_MONOTONIC_RAW), cpu_ns});
        held->is_locked = false;
    } else if (recorder->stream.header && board_state(recorder)->gap == GAP_NONE) {
        uint16_t subject = define_sampled(recorder, site);
        AmountRecord record = {RECORD_HEAD(RECORD_SAMPLE, AmountRecord, subject), (uint64_t)cpu_ns};
        RECORDER_WRITE(recorder, record, clock_now(&recorder->clock));
    }
}

void samples_write_held(Recorder *recorder)
{
    for (int lane = 0; lane < team_lane_count(); lane++) {
        HeldSamples *held = try_lock(lane);
        if (!held)
            continue;
        for (int i = 0; i < held->count && board_state(recorder)->gap == GAP_NONE; i++) {
            const SiteSample *sample = &held->samples[i];
            uint16_t subject = define_sampled(recorder, sample->site);
            SampleRecord record = {RECORD_HEAD(RECORD_SAMPLE, SampleRecord, subject),
                                   (uint64_t)sample->cpu_ns,
                                   sample->time_ns - recorder->stream.last_ns};
            RECORDER_WRITE(recorder, record, 0);
        }
        held_samples_clear(held);
        held->is_locked = false;
    }
}

static int charge_script(void *unused)
{
    KEEP_ERRNO;
    Recorder *recorder = &own_recorder;
    Site site;
    bool is_found = python_find_line(0, &site);
    /* Unlike a handler, this may begin a stream. The workers of multiprocessing never exit. */
    if (!recorder->has_tried)
        volunteer(clock_read_ns(CLOCK_MONOTONIC_RAW), 0);
    recorder_hold(recorder);
    if (is_found)
        charge(recorder, site, owed_ns);
    owed_ns = 0;
    answered_ns = clock_read_ns(CLOCK_THREAD_CPUTIME_ID);
    recorder_let_go(recorder);
    return 0;
}

/* Python holds the lock on its pending calls for a moment after each, so none is added then. */
static void ask_script(int64_t cpu_ns)
{
    if (owed_ns || (clock_read_ns(CLOCK_THREAD_CPUTIME_ID) - answered_ns > PENDING_LOCK_NS &&
                    python_call_soon(charge_script)))
        owed_ns += cpu_ns;
}

void samples_take(Recorder *recorder, const char *address, int64_t cpu_ns)
{
    if (team_own_lane() == 0 && python_script_name())
        ask_script(cpu_ns);
    else
        charge(recorder, (Site){own_site(address), NULL}, cpu_ns);
}
