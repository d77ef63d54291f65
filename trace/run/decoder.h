/* The state of decoding one thread's stream, shared by the files that do it. */
#pragma once

#include "trace/run/trace.h"
#include "trace/run/unmatched.h"

/* A longer gap between polls is work. */
enum { LONGEST_SPIN_NS = 200000 };

/* A shorter one is the error of the clocks. */
enum { LEAST_ABSENCE_NS = 20000 };

/* A site or region of the trace, as a stream's id stands for it. */
typedef struct {
    uint32_t place; /* the site plus one; 0 until it is known */
    int32_t region;
    uint8_t activity;
    bool is_named, may_poll, is_to_each_peer;
} Place;

typedef struct {
    Place place;
    uint32_t entered, calls;
    uint64_t bytes;
} Frame;

typedef struct {
    Trace *trace;
    Unmatched *unmatched;
    Task task;
    GArray *regions, *sites; /* Place, by the stream's ids */
    Frame *frames;           /* the first stands for the time outside any call */
    size_t depth, frame_room;
    uint32_t unfinished_send;      /* of the open call, plus one */
    bool names_sender;             /* so does that call */
    GArray *open_collective_calls; /* uint32_t */
    ClockLine clock;
    CountersRecord counters;
    guint counted; /* the event up to which the counters have been shared out */
    MeterRecord meter;
    guint metered; /* likewise */
    ProgressRecord progress;
    guint progressed; /* likewise, if it `has_progress` in this gap */
    int64_t unplaced_delay_ns;
    int64_t team_ns;       /* of the last reading */
    int files[MOST_FILES]; /* the trace's, plus one, by the stream's ids */
    uint16_t cpu;
    Gap gap;              /* if there is one, it is the innermost frame */
    bool has_crossed_gap; /* since the last counters */
    bool has_counters, has_progress, supplies_load, has_bytes_by_peer, has_changed;
} Decoder;

static inline uint32_t decoder_last(const Decoder *decoder)
{
    return decoder->task.events->len - 1;
}

static inline Frame *decoder_frame(const Decoder *decoder)
{
    return &decoder->frames[decoder->depth];
}

static inline int64_t decoder_time(Decoder *decoder, int64_t host_ns)
{
    if (host_ns < decoder->clock.from_ns || host_ns >= decoder->clock.to_ns) {
        const RunHost *host = ARRAY_AT(RunHost, decoder->trace->run->hosts, decoder->task.host);
        decoder->clock = run_clock_line(host, host_ns);
        decoder->clock.offset_ns += decoder->trace->origin_ns;
    }
    return clock_line_align(&decoder->clock, host_ns);
}

static inline Event *decoder_add_event(Decoder *decoder, int64_t time_ns, Step step, Need need,
                                       uint32_t index)
{
    const Place *place = &decoder_frame(decoder)->place;
    Event *event = LIST_ADD(Event, decoder->task.events);
    *event = (Event){.time_ns = MAX(time_ns, event[-1].time_ns),
                     .index = index,
                     .place = place->place,
                     .activity = place->activity,
                     .step = step,
                     .need = need};
    return event;
}

static inline void decoder_note_cpu(Decoder *decoder, uint16_t cpu)
{
    if (cpu != decoder->cpu || !decoder->task.cpu_changes->len)
        *LIST_ADD(CpuChange, decoder->task.cpu_changes) = (CpuChange){decoder_last(decoder), cpu};
    decoder->cpu = cpu;
}

/* decode_names.c */
void decode_region_name(Decoder *decoder, const RegionRecord *record);
void decode_site_name(Decoder *decoder, const SiteRecord *record);
void decode_file_name(Decoder *decoder, const FileRecord *record);
void decode_library_name(Decoder *decoder, const LaunchRecord *record);

/* For an id that may not have been named, or that is a region entered from nowhere known. */
const Place *decoder_place(Decoder *decoder, GArray *places, uint16_t id);
int32_t decoder_region(Decoder *decoder, uint16_t id);
Place decoder_gap_place(Decoder *decoder, Gap gap);

/* decode_inside.c */
void decode_inside(Decoder *decoder, int64_t time_ns, const Record *record);
/* Those that threads held are written thread by thread. */
void decode_sort_samples(Task *task);

/* decode_team.c. The second is for when all events are there, and rewrites the stalls. */
void decode_team(Decoder *decoder, int64_t time_ns, const Record *record);
void decode_team_delays(Task *task);

/* decode_stalls.c */
void decode_counters(Decoder *decoder, const CountersRecord *record);
/* A task that did not end read no counters after its last call. But its host's samples list it
 * unless it slept, and now and then give its run delay. */
void decode_last_stall(Decoder *decoder);

/* decode_unmatched.c: notes a record that must be matched with those of other streams; ignores any
 * other. */
void decode_unmatched(Decoder *decoder, int64_t time_ns, const TimedRecord *timed);

/* At the end of a call that sent a message and waited for it to go. */
void decode_departure(Decoder *decoder, int64_t time_ns);
