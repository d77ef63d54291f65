#include "trace/record/inside/samples.h"

#include "trace/record/inside/early_samples.h"
#include "trace/record/inside/modules.h"
#include "trace/record/inside/python.h"
#include "trace/record/inside/team.h"
#include "trace/record/writer/board_writer.h"
#include "trace/record/writer/definitions.h"

#include <execinfo.h>

enum { TEAM_BITS = 12, MOST_TRIES = 16, PENDING_LOCK_NS = 200000 };

/* Shared by the lanes, until their leader takes the time. */
static struct {
    _Atomic(const char *) address;
    _Atomic int64_t cpu_ns;
} of_team[1 << TEAM_BITS];

static EarlySamples early;

/* The main thread's time that waits for Python to say which line has it. */
static volatile int64_t owed_ns, answered_ns;

void samples_configure(void)
{
    backtrace((void *[1]){NULL}, 1); /* its first use loads a library */
}

/* A site is the address after its instruction. */
static const char *own_site(const char *address)
{
    const char *outer =
        modules_is_runtime(modules_find(address)) ? modules_find_own_frame(address) : NULL;
    return outer ? outer : address + 1;
}

static void write_sample(Recorder *recorder, SiteSample sample)
{
    Site site = sample.site;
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
    AmountRecord record = {RECORD_HEAD(RECORD_SAMPLE, AmountRecord, FIRST_SAMPLE_SITE + slot),
                           (uint64_t)sample.cpu_ns};
    RECORDER_WRITE(recorder, record, sample.time_ns);
}

static void charge(Recorder *recorder, Site site, int64_t cpu_ns)
{
    if (!recorder->has_tried)
        early_samples_add(&early, (SiteSample){site, clock_read_ns(CLOCK_MONOTONIC_RAW), cpu_ns});
    else if (recorder->stream.header && board_state(recorder)->gap == GAP_NONE)
        write_sample(recorder, (SiteSample){site, clock_now(&recorder->clock), cpu_ns});
}

void samples_write_early(Recorder *recorder)
{
    for (int i = 0; i < early.count && board_state(recorder)->gap == GAP_NONE; i++)
        write_sample(recorder, early.samples[i]);
    samples_forget_early();
}

void samples_forget_early(void)
{
    early_samples_clear(&early);
}

static int charge_script(void *unused)
{
    KEEP_ERRNO;
    Recorder *recorder = &own_recorder;
    Site site;
    bool is_found = python_find_line(0, &site);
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

void samples_take_in_lane(const char *address, int64_t cpu_ns)
{
    const char *site = own_site(address);
    size_t slot = hash_slot((uintptr_t)site, TEAM_BITS);
    for (int tries = 0; tries < MOST_TRIES; tries++, slot = (slot + 1) % (1 << TEAM_BITS)) {
        const char *known = NULL;
        if (atomic_compare_exchange_strong(&of_team[slot].address, &known, site) || known == site) {
            of_team[slot].cpu_ns += cpu_ns;
            return;
        }
    }
}

void samples_write_team(Recorder *recorder)
{
    for (size_t slot = 0; team_lane_count() > 1 && slot < 1 << TEAM_BITS; slot++) {
        int64_t cpu_ns = of_team[slot].cpu_ns ? atomic_exchange(&of_team[slot].cpu_ns, 0) : 0;
        if (cpu_ns)
            charge(recorder, (Site){of_team[slot].address, NULL}, cpu_ns);
    }
}
