/* A team's readings, and how its threads' delays held their leader up.
 *
 * Between two readings, the leader's time outside calls could have been as short as the work of its
 * busiest thread. So a delay counts only as far as it took longer than that: one that hit a thread
 * which was spinning, or had time to spare, cost nothing. */
#include "trace/run/decoder.h"
#include "trace/run/events.h"

#include <math.h>
#include <string.h>

/* Of a reading's span: a thread that wanted less of a CPU was idle. */
static const double idle_share = 0.05;

static TeamThread *thread_in(Team *team, guint lane)
{
    return ARRAY_AT(TeamThread, g_array_set_size(team->threads, MAX(team->threads->len, lane + 1)),
                    lane);
}

static float gain(int64_t before, int64_t now)
{
    return now > before ? (float)(now - before) : 0;
}

static void add_reading(Decoder *decoder, int64_t time_ns, ThreadRecord now)
{
    Team *team = &decoder->task.team;
    ThreadRecord *before = &thread_in(team, now.head.subject)->totals;
    now.cpu_ns = CLAMP(now.cpu_ns, 0, TIME_LIMIT_NS);
    now.spun_ns = CLAMP(now.spun_ns, 0, now.cpu_ns);
    now.run_delay_ns = CLAMP(now.run_delay_ns, 0, TIME_LIMIT_NS);
    now.parallel_ns = CLAMP(now.parallel_ns, 0, TIME_LIMIT_NS);
    now.kind = now.kind < THREAD_KINDS ? now.kind : THREAD_PLAIN;
    int64_t from_ns = MAX(decoder->team_ns, task_event(&decoder->task, 0)->time_ns);
    float cpu_ns = gain(before->cpu_ns, now.cpu_ns),
          spun_ns = fminf(gain(before->spun_ns, now.spun_ns), cpu_ns);
    /* A trimmed stream's first totals are of a time that is gone. */
    if (before->head.type || !decoder->task.is_trimmed)
        g_array_append_vals(team->spans,
                            &(ThreadSpan){from_ns, MAX(time_ns, from_ns), cpu_ns - spun_ns, spun_ns,
                                          gain(before->run_delay_ns, now.run_delay_ns),
                                          now.head.subject, now.cpu},
                            1);
    *before = now;
    decoder->team_ns = now.head.subject ? decoder->team_ns : MAX(time_ns, from_ns);
}

void decode_team(Decoder *decoder, int64_t time_ns, const Record *record)
{
    Team *team = &decoder->task.team;
    guint lane = record->head.subject;
    if (record->head.type == RECORD_THREAD && lane < MOST_LANES) {
        add_reading(decoder, time_ns, record->thread);
    } else if (record->head.type == RECORD_AFFINITY && lane <= LANE_OF_USABLE) {
        cpu_set_t *cpus = lane == LANE_OF_USABLE ? &team->usable : &thread_in(team, lane)->cpus;
        CPU_ZERO(cpus);
        memcpy(cpus, record->affinity.cpus,
               MIN((size_t)(record->head.words - 1) * RECORD_WORD, sizeof *cpus));
    } else if (record->head.type == RECORD_LAUNCH) {
        team->launcher = lane <= LAUNCHER_SRUN ? (Launcher)lane : LAUNCHER_NONE;
        team->asked_cpus = (int)MIN(record->launch.asked_cpus, MOST_CPUS);
        decode_library_name(decoder, &record->launch);
    }
}

/* What the team did between two readings. */
typedef struct {
    int64_t from_ns, to_ns;
    double outside_ns; /* the leader's time outside calls */
    double held_ns, asleep_ns;
    uint16_t cpus[2], threads, crowded_threads;
} Reading;

static bool is_outside_calls(const Event *event)
{
    return (event->activity == ACTIVITY_COMPUTE && !event->is_polling) ||
           event->activity == ACTIVITY_UNKNOWN;
}

static double overlap_ns(const Event *event, const Reading *reading)
{
    return (double)MAX(
        MIN(event->time_ns, reading->to_ns) - MAX(event[-1].time_ns, reading->from_ns), 0);
}

static bool is_at_work(const ThreadSpan *span)
{
    return span->work_ns + span->spun_ns + span->delay_ns >
           idle_share * (double)(span->to_ns - span->from_ns);
}

/* How many threads had no CPUs but those of this one, if they were more than those CPUs. */
static uint16_t count_crowd(const Team *team, const ThreadSpan *spans, const ThreadSpan *leader,
                            guint lane)
{
    const cpu_set_t *cpus = &team_thread(team, lane)->cpus;
    int count = 0;
    for (const ThreadSpan *span = spans; span <= leader; span++)
        count += is_at_work(span) && cpus_lie_within(&team_thread(team, span->lane)->cpus, cpus);
    return CPU_COUNT(cpus) && count > CPU_COUNT(cpus) ? (uint16_t)count : 0;
}

/* The leader's own totals include its calls. Those lie whole between two readings, unlike its other
 * intervals, so what they took is known exactly. */
static ThreadSpan outside_calls(const Task *task, ThreadSpan leader, Reading *reading)
{
    double delay_ns = leader.delay_ns, work_ns = leader.work_ns;
    for (guint i = MAX(task_first_after(task, reading->from_ns), 1);
         i < task->events->len && task_event(task, i - 1)->time_ns < reading->to_ns; i++) {
        const Event *event = task_event(task, i);
        const Stall *stall = task_stall(task, i);
        double within_ns = overlap_ns(event, reading),
               share = within_ns / fmax((double)(event->time_ns - event[-1].time_ns), 1);
        if (is_outside_calls(event)) {
            reading->outside_ns += within_ns;
            continue;
        }
        delay_ns -= share * (double)stall->run_delay_ns;
        work_ns -= within_ns - share * (double)(stall->run_delay_ns + stall->absent_ns);
    }
    leader.delay_ns = (float)fmax(delay_ns, 0);
    leader.work_ns = (float)fmax(work_ns, 0);
    return leader;
}

/* Threads' delays overlap, so together they count for at most twice the greatest. Returns false if
 * the leader was alone. */
static bool judge_reading(Task *task, const ThreadSpan *spans, const ThreadSpan *leader,
                          Reading *reading)
{
    *reading = (Reading){leader->from_ns, leader->to_ns, .threads = 0};
    for (const ThreadSpan *span = spans; span <= leader; span++)
        reading->threads += is_at_work(span);
    if (reading->threads == is_at_work(leader))
        return false;
    ThreadSpan own = outside_calls(task, *leader, reading), worst = own, second = own;
    double longest_ns = own.work_ns, work_ns = own.work_ns, delay_ns = own.delay_ns;
    for (const ThreadSpan *span = spans; span < leader; span++) {
        longest_ns = fmax(longest_ns, span->work_ns);
        work_ns += span->work_ns;
        delay_ns += span->delay_ns;
        second = span->delay_ns > worst.delay_ns                                 ? worst
                 : span->delay_ns > second.delay_ns || second.lane == worst.lane ? *span
                                                                                 : second;
        worst = span->delay_ns > worst.delay_ns ? *span : worst;
    }
    reading->held_ns =
        fmax(fmin(fmin(delay_ns, 2 * worst.delay_ns), reading->outside_ns - longest_ns), 0);
    reading->asleep_ns = fmax(reading->outside_ns - reading->held_ns - work_ns - own.spun_ns, 0);
    reading->cpus[0] = worst.cpu;
    reading->cpus[1] = second.delay_ns > worst.delay_ns / 2 ? second.cpu : worst.cpu;
    reading->crowded_threads = count_crowd(&task->team, spans, leader, worst.lane);
    task->team.waited_ns +=
        fmax(reading->outside_ns - reading->held_ns - reading->asleep_ns - own.work_ns, 0);
    return reading->outside_ns > 0;
}

/* `*first` is the first reading that the interval can touch, and moves on. */
static Stall restate(const Event *event, Stall stall, const GArray *readings, guint *first)
{
    double covered_ns = 0, held_ns = 0, asleep_ns = 0, most_ns = -1,
           length_ns = (double)(event->time_ns - event[-1].time_ns);
    while (*first < readings->len &&
           ARRAY_AT(Reading, readings, *first)->to_ns <= event[-1].time_ns)
        ++*first;
    if (*first < readings->len && ARRAY_AT(Reading, readings, *first)->from_ns < event->time_ns)
        stall.threads = ARRAY_AT(Reading, readings, *first)->threads;
    for (guint i = *first; is_outside_calls(event) && i < readings->len &&
                           ARRAY_AT(Reading, readings, i)->from_ns < event->time_ns;
         i++) {
        const Reading *reading = ARRAY_AT(Reading, readings, i);
        double share = overlap_ns(event, reading) / reading->outside_ns;
        covered_ns += overlap_ns(event, reading);
        held_ns += share * reading->held_ns;
        asleep_ns += share * reading->asleep_ns;
        if (share * reading->held_ns <= most_ns)
            continue;
        most_ns = share * reading->held_ns;
        stall.cpu = reading->cpus[0];
        stall.cpu_before = reading->cpus[1];
        stall.threads = reading->threads;
        stall.crowded_threads = reading->crowded_threads;
    }
    if (covered_ns > 0) {
        double alone_ns = length_ns - covered_ns;
        stall.run_delay_ns = (int64_t)(held_ns + alone_ns / length_ns * (double)stall.run_delay_ns);
        stall.absent_ns = (int64_t)fmin(fmin((double)stall.absent_ns, asleep_ns + alone_ns),
                                        length_ns - (double)stall.run_delay_ns);
    }
    return stall;
}

void decode_team_delays(Task *task)
{
    g_autoptr(GArray) readings = ARRAY_OF(Reading);
    const ThreadSpan *spans = ARRAY_AT(ThreadSpan, task->team.spans, 0);
    ARRAY_EACH (const ThreadSpan, span, task->team.spans) {
        Reading reading;
        if (!span->lane && judge_reading(task, spans, span, &reading))
            g_array_append_val(readings, reading);
        spans = span->lane ? spans : span + 1;
    }
    if (!readings->len || !task->knows_run_delay)
        return;
    g_autofree Stall *before = g_memdup2(task->stalls->data, task->stalls->len * sizeof *before);
    task->stalls->len = 0;
    for (guint i = 1, next = 0, first = 0; i < task->events->len; i++) {
        Event *event = task_event(task, i);
        Stall stall = restate(event, event->has_stall ? before[next++] : (Stall){.event = i},
                              readings, &first);
        if ((event->has_stall |= stall.run_delay_ns >= LEAST_ABSENCE_NS))
            *LIST_ADD(Stall, task->stalls) = stall;
    }
}
