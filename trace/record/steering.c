#include "trace/record/steering.h"

#include "trace/record/events.h"
#include "trace/record/progress.h"
#include "trace/record/thinning.h"
#include "trace/record/trimming.h"

#include <fnmatch.h>

enum { NAP_NS = 10000000 };
enum { VERDICT_KNOWN = 1, VERDICT_OFF = 2, VERDICT_BREAK = 4 };

static bool is_among(const char *patterns, const char *name, size_t length)
{
    char pattern[ORDER_NAMES_BYTES], whole[ORDER_NAMES_BYTES];
    length = length < sizeof whole ? length : sizeof whole - 1;
    ((char *)memcpy(whole, name, length))[length] = '\0';
    for (size_t size; *patterns; patterns += size + (patterns[size] == ',')) {
        size = strcspn(patterns, ",");
        ((char *)memcpy(pattern, patterns, size))[size] = '\0';
        if (fnmatch(pattern, whole, FNM_CASEFOLD) == 0)
            return true;
    }
    return false;
}

static void take_orders(Recorder *recorder, uint32_t serial)
{
    Tables *tables = recorder->tables;
    tables->orders = board_state(recorder)->orders;
    tables->orders.names_off[ORDER_NAMES_BYTES - 1] = '\0';
    tables->orders.breaks[ORDER_NAMES_BYTES - 1] = '\0';
    memset(tables->verdicts, 0, sizeof tables->verdicts);
    recorder->obeyed_serial = serial;
}

static void change_gap(Recorder *recorder, Gap gap, int64_t time_ns)
{
    if (board_state(recorder)->gap == GAP_COUNTED)
        progress_write(recorder, time_ns);
    events_gap(recorder, gap, time_ns);
    if (gap == GAP_COUNTED)
        progress_write(recorder, time_ns);
    recorder->counters_ns = 0; /* so that they are written, even if little has changed */
    thread_metrics_write(recorder, time_ns, !recorder_is_at_start(recorder, time_ns));
}

static void obey_at(Recorder *recorder, int64_t time_ns)
{
    const Orders *orders = &recorder->tables->orders;
    uint32_t serial = atomic_load_explicit(&board_state(recorder)->serial, memory_order_acquire);
    bool is_news = serial != recorder->obeyed_serial;
    if (is_news)
        take_orders(recorder, serial);
    /* First, since writing below may call for another look. */
    recorder->idle_serial = serial;
    recorder->steering_due_ns = INT64_MAX;
    Gap gap = recorder->has_paused_itself || orders->recording == RECORDING_PAUSED ? GAP_PAUSED
              : orders->recording == RECORDING_COUNTS || !thinning_admits(recorder, time_ns)
                  ? GAP_COUNTED
                  : GAP_NONE;
    if (is_news || gap != board_state(recorder)->gap)
        events_flush_unseen(recorder);
    if (gap != board_state(recorder)->gap)
        change_gap(recorder, gap, time_ns);
    recorder->is_paused = gap != GAP_NONE;
    recorder->is_counting = gap == GAP_COUNTED;
    int64_t step_ns = gap == GAP_COUNTED ? progress_step(recorder, time_ns) : INT64_MAX;
    if (step_ns < recorder->steering_due_ns)
        recorder->steering_due_ns = step_ns;
    if (orders->kinds_off || orders->names_off[0] || orders->breaks[0])
        recorder_alert(recorder);
}

void steering_obey(Recorder *recorder)
{
    KEEP_ERRNO;
    obey_at(recorder, clock_now(&recorder->clock));
    if (recorder->is_trim_due)
        trimming_trim(recorder);
}

void steering_begin(Recorder *recorder, int64_t start_ns)
{
    BoardState *state = board_state(recorder);
    state->changed_ns = start_ns;
    state->site = NO_SITE;
    if (run_options.summary)
        recorder->tables->orders.recording = state->orders.recording = RECORDING_COUNTS;
    obey_at(recorder, start_ns);
}

bool steering_is_off(const Recorder *recorder, const char *name, size_t length)
{
    const char *patterns = recorder->tables->orders.names_off;
    return *patterns && is_among(patterns, name, length);
}

void steering_sift(Recorder *recorder, Activity activity, bool is_off)
{
    if (is_off || recorder->tables->orders.kinds_off >> activity & 1) {
        recorder->is_counting |= !recorder->is_paused;
        recorder->is_paused = true;
    }
}

static uint8_t verdict_on(const Recorder *recorder, const Region *region)
{
    const Orders *orders = &recorder->tables->orders;
    uint8_t *verdict = &recorder->tables->verdicts[region->id];
    if (!*verdict)
        *verdict =
            VERDICT_KNOWN |
            (steering_is_off(recorder, region->name, strlen(region->name)) ? VERDICT_OFF : 0) |
            (is_among(orders->breaks, region->name, strlen(region->name)) ? VERDICT_BREAK : 0);
    return *verdict;
}

static void take_break(Recorder *recorder, const Region *region, Site site)
{
    KEEP_ERRNO;
    BoardState *state = board_state(recorder);
    uint32_t releases = recorder->tables->orders.releases;
    board_enter(recorder, site_id(recorder, region, site), clock_now(&recorder->clock));
    state->call_state = AT_BREAK;
    state->operation_count = 0;
    while (recorder->tables->orders.releases == releases &&
           verdict_on(recorder, region) & VERDICT_BREAK) {
        nanosleep(&(struct timespec){0, NAP_NS}, NULL);
        steering_obey(recorder);
    }
    state->call_state = IN_PROGRAM;
}

void steering_steer_call(Recorder *recorder, const Region *region, Site site)
{
    steering_obey(recorder);
    if (verdict_on(recorder, region) & VERDICT_BREAK)
        take_break(recorder, region, site);
    steering_sift(recorder, region->activity, verdict_on(recorder, region) & VERDICT_OFF);
}

void steering_pause(Recorder *recorder, bool is_paused)
{
    recorder->has_paused_itself = is_paused;
    steering_obey(recorder);
}
