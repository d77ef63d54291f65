#include "trace/run/drift.h"

#include "trace/run/clock_condition.h"
#include "trace/run/events.h"

#include <math.h>

enum { EVENTS_TRIED = 4000000, SEARCH_STEPS = 80 };

static const double most_drift = 1e-3;

/* At `time_ns` by its own clock, a host was at most or at least `lead_ns` ahead. */
typedef struct {
    double time_ns, lead_ns;
} Bound;

typedef struct {
    EventRef cause, effect;
} Edge;

typedef struct {
    double origin_ns, lead_ns, drift, error_ns;
} Fit;

static int host_of(const Trace *trace, EventRef ref)
{
    return trace_task(trace, ref.task)->host;
}

static void add_edge(const Trace *trace, const double *errors_ns, GPtrArray *edges, Edge edge)
{
    const int ends[] = {host_of(trace, edge.cause), host_of(trace, edge.effect)};
    for (int end = 0; end < 2 && ends[0] != ends[1]; end++)
        if (isnan(errors_ns[ends[end]]))
            g_array_append_val((GArray *)edges->pdata[ends[end]], edge);
}

/* Who came last to a collective is not known yet, so each member is held against one other. */
static void add_edges(const Trace *trace, const double *errors_ns, GPtrArray *edges, EventRef ref)
{
    const Task *task = trace_task(trace, ref.task);
    const Event *event = trace_event(trace, ref);
    EventRef cause = trace_cause(trace, task, event);
    if (cause.task != NOBODY)
        add_edge(trace, errors_ns, edges, (Edge){cause, ref});
    const CollectiveCall *own =
        event->need == NEEDS_COLLECTIVE ? task_collective_call(task, event->index) : NULL;
    if (!own || own->is_barrier || !own->has_entered)
        return;
    Ref first = trace_collective(trace, own)->first;
    const CollectiveCall *other = task_collective_call(trace_task(trace, first.task), first.index);
    if (other->awaits == AWAITS_ALL && other->left)
        add_edge(trace, errors_ns, edges,
                 (Edge){{ref.task, own->event}, {first.task, other->left}});
}

/* For each host that is not aligned, what it caused elsewhere and what others caused there. */
static GPtrArray *list_edges(const Trace *trace, const double *errors_ns)
{
    GPtrArray *edges = g_ptr_array_new_with_free_func((GDestroyNotify)g_array_unref);
    for (guint host = 0; host < trace->hosts->len; host++)
        g_ptr_array_add(edges, ARRAY_OF(Edge));
    /* Stretches are taken whole, since a fixed step could fall in with a loop. */
    uint64_t stride = 1 + trace->event_count / EVENTS_TRIED;
    for (int task = 0; task < trace_task_count(trace); task++)
        for (guint i = 0; i < trace_task(trace, task)->events->len; i++)
            if (i / 256 % stride == 0)
                add_edges(trace, errors_ns, edges, (EventRef){task, i});
    return edges;
}

static double tightest(const GArray *bounds, double drift, bool is_upper)
{
    double lead_ns = NAN;
    ARRAY_EACH (const Bound, bound, bounds)
        lead_ns = (is_upper ? fmin : fmax)(lead_ns, bound->lead_ns - drift * bound->time_ns);
    return lead_ns;
}

static double room_at(const GArray *upper, const GArray *lower, double drift)
{
    return tightest(upper, drift, true) - tightest(lower, drift, false);
}

/* Nothing arrives before it was sent, so messages in bound a host's lead from above, and messages
 * out from below. The line that leaves most room between them is the best guess. */
static Fit fit_line(const GArray *upper, const GArray *lower)
{
    if (!upper->len || !lower->len) {
        double bound_ns = tightest(upper->len ? upper : lower, 0, upper->len > 0);
        return (Fit){.lead_ns = upper->len ? fmin(bound_ns, 0) : fmax(bound_ns, 0),
                     .error_ns = INFINITY};
    }
    /* Drift is doubted a little, or two messages would be enough to prove a great deal of it. */
    double low = -most_drift, high = most_drift, span_ns = 0;
    ARRAY_EACH (const Bound, bound, upper)
        span_ns = fmax(span_ns, fabs(bound->time_ns));
    for (int step = 0; step < SEARCH_STEPS; step++) {
        double left = (2 * low + high) / 3, right = (low + 2 * high) / 3;
        bool rises = room_at(upper, lower, left) - 0.01 * span_ns * fabs(left) <
                     room_at(upper, lower, right) - 0.01 * span_ns * fabs(right);
        *(rises ? &low : &high) = rises ? left : right;
    }
    double room_ns = room_at(upper, lower, low);
    return (Fit){0, tightest(lower, low, false) + room_ns / 2, low, fabs(room_ns) / 2};
}

/* Against the hosts that are aligned so far. Returns false if it has no message with any. */
static bool fit_host(const Trace *trace, int host, const GArray *edges, const double *errors_ns,
                     Fit *fit)
{
    g_autoptr(GArray) upper = ARRAY_OF(Bound), lower = ARRAY_OF(Bound);
    double origin_ns = NAN, inherited_ns = 0;
    ARRAY_EACH (const Edge, edge, edges) {
        bool is_in = host_of(trace, edge->effect) == host;
        EventRef own = is_in ? edge->effect : edge->cause,
                 other = is_in ? edge->cause : edge->effect;
        if (isnan(errors_ns[host_of(trace, other)]))
            continue;
        int64_t own_ns = trace_event(trace, own)->time_ns;
        origin_ns = isnan(origin_ns) ? (double)own_ns : origin_ns;
        inherited_ns = fmax(inherited_ns, errors_ns[host_of(trace, other)]);
        Bound bound = {(double)own_ns - origin_ns,
                       (double)(own_ns - trace_event(trace, other)->time_ns)};
        g_array_append_val(is_in ? upper : lower, bound);
    }
    if (isnan(origin_ns))
        return false;
    *fit = fit_line(upper, lower);
    fit->origin_ns = origin_ns;
    fit->error_ns += inherited_ns;
    return true;
}

static void move_host(Trace *trace, int host, const Fit *fit)
{
    trace_move_times(trace, host, (ClockLead){fit->lead_ns, fit->drift, fit->origin_ns});
    trace_host(trace, host)->lead_ns = fit->lead_ns - fit->drift * fit->origin_ns;
    trace_host(trace, host)->drift = fit->drift;
}

/* NaN where the clock was not read, or not by a pmond. A host with no task does not matter. */
static double *known_errors(const Trace *trace, bool *has_unknown)
{
    double *errors_ns = g_new0(double, trace->hosts->len);
    bool has_reference = false;
    ARRAY_EACH (const Task, task, trace->tasks) {
        const GArray *fixes = ARRAY_AT(RunHost, trace->run->hosts, task->host)->fixes;
        ARRAY_EACH (const ClockFix, fix, fixes)
            errors_ns[task->host] =
                fix->error_ns < 0 ? NAN : fmax(errors_ns[task->host], (double)fix->error_ns);
        has_reference |= !isnan(errors_ns[task->host]);
        *has_unknown |= isnan(errors_ns[task->host]);
    }
    if (!has_reference)
        errors_ns[trace_task(trace, 0)->host] = 0;
    return errors_ns;
}

void drift_correct(Trace *trace)
{
    bool has_unknown = false;
    g_autofree double *errors_ns = known_errors(trace, &has_unknown);
    g_autoptr(GPtrArray) edges = has_unknown ? list_edges(trace, errors_ns) : NULL;
    /* Hosts with messages both ways go first, since their fit is bounded. */
    for (int demands_both = has_unknown; demands_both >= 0 && edges;) {
        bool has_moved = false;
        for (int host = 0; host < (int)trace->hosts->len && (demands_both || !has_moved); host++) {
            Fit fit;
            if (!isnan(errors_ns[host]) ||
                !fit_host(trace, host, edges->pdata[host], errors_ns, &fit) ||
                (demands_both && isinf(fit.error_ns)))
                continue;
            move_host(trace, host, &fit);
            errors_ns[host] = fit.error_ns;
            has_moved = true;
        }
        demands_both = has_moved ? 1 : demands_both - 1;
    }
    trace->is_aligned_by_messages = has_unknown;
    trace->clock_error_ns = 0;
    for (guint host = 0; host < trace->hosts->len && trace->clock_error_ns >= 0; host++)
        trace->clock_error_ns = errors_ns[host] < (double)TIME_LIMIT_NS
                                    ? MAX(trace->clock_error_ns, (int64_t)errors_ns[host])
                                    : -1;
}

int64_t drift_align(const Trace *trace, int host, int64_t host_ns)
{
    int64_t time_ns =
        run_align(ARRAY_AT(RunHost, trace->run->hosts, host), host_ns) - trace->origin_ns;
    const Host *own = trace_host(trace, host);
    return time_ns - llround(own->lead_ns + own->drift * (double)time_ns);
}
