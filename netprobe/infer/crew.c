#include "netprobe/infer/crew.h"

#include <math.h>

/* Hosts that share processors, as in a lab or a cloud, cannot send all that their links would take.
 * So the ceiling starts here, and rises only while they keep pace. */
static const double lowest_ceiling_bps = 4e8;

typedef struct {
    Worker worker; /* first, so that a worker leads to its seat */
    GThread *thread;
    GCond turn;
    int subject; /* -1 while idle */
    Trial *waiting;
} Seat;

struct Crew {
    Network *network;
    Draft *draft;
    ProgressReporter *progress;
    const Stage *stage;
    GQueue subjects;
    GPtrArray *line; /* the seats that wait, longest first */
    size_t done, total;
    double ceiling_bps, last_train_bps, quickest_ns;
    GError *failure;
    bool is_ending;

    Seat seats[CREW_SEATS];
    GMutex lock;
    GCond turn;
    Seat *running; /* NULL when it is the turn of crew_run */
};

static void give_turn(Crew *crew, Seat *to, Seat *self)
{
    crew->running = to;
    g_cond_signal(to ? &to->turn : &crew->turn);
    while (crew->running != self)
        g_cond_wait(self ? &self->turn : &crew->turn, &crew->lock);
}

static void *work(void *data)
{
    Seat *seat = data;
    Crew *crew = seat->worker.crew;
    g_mutex_lock(&crew->lock);
    while (!crew->is_ending) {
        crew->stage->task(&seat->worker, seat->subject);
        seat->subject = -1;
        crew->done++;
        give_turn(crew, NULL, seat);
    }
    crew->running = NULL;
    g_cond_signal(&crew->turn);
    g_mutex_unlock(&crew->lock);
    return NULL;
}

Crew *crew_new(Network *network, Draft *draft, ProgressReporter *progress)
{
    Crew *crew = g_new(Crew, 1);
    *crew = (Crew){.network = network,
                   .draft = draft,
                   .progress = progress,
                   .line = g_ptr_array_new(),
                   .ceiling_bps = fmin(lowest_ceiling_bps, network->budget_bps),
                   .last_train_bps = INFINITY,
                   .quickest_ns = NAN};
    for (int i = 0; i < CREW_SEATS; i++) {
        crew->seats[i] = (Seat){.worker = {crew, network, draft, i, NULL}, .subject = -1};
        g_cond_init(&crew->seats[i].turn);
    }
    g_cond_init(&crew->turn);
    g_mutex_init(&crew->lock);
    g_mutex_lock(&crew->lock);
    return crew;
}

void crew_free(Crew *crew)
{
    crew->is_ending = true;
    for (Seat *seat = crew->seats; seat < crew->seats + CREW_SEATS; seat++) {
        if (seat->thread) {
            give_turn(crew, seat, NULL);
            g_thread_join(seat->thread);
        }
        g_cond_clear(&seat->turn);
    }
    g_mutex_unlock(&crew->lock);
    g_mutex_clear(&crew->lock);
    g_cond_clear(&crew->turn);
    g_queue_clear(&crew->subjects);
    g_ptr_array_unref(crew->line);
    g_clear_error(&crew->failure);
    g_free(crew);
}

void crew_add(Crew *crew, int subject)
{
    g_queue_push_tail(&crew->subjects, GINT_TO_POINTER(subject));
    crew->total++;
}

static void fill_seats(Crew *crew)
{
    for (Seat *seat = crew->seats; seat < crew->seats + crew->stage->seats; seat++) {
        while (seat->subject < 0 && crew->subjects.length && !crew->failure) {
            seat->subject = GPOINTER_TO_INT(g_queue_pop_head(&crew->subjects));
            seat->worker.data = crew->stage->data;
            if (!seat->thread)
                seat->thread = g_thread_new("probe", work, seat);
            give_turn(crew, seat, NULL);
        }
    }
}

/* Only trials of one kind go together: a flow anywhere on a host upsets its finest round trips. */
static int kind_of(const Trial *trial)
{
    if (trial->flows->len)
        return ARRAY_AT(Flow, trial->flows, 0)->rate_bps > 0 ? 'f' : 't';
    return trial->pings->len ? 'p' : trial->frames->len ? 'l' : 'r';
}

/* Adds the links between two hosts, and the switches among them that may hide more. Returns what
 * the path is known to carry. */
static double note_path(const Draft *draft, int from, int to, GArray *needs)
{
    double proven_bps = INFINITY;
    if (!draft_holds(draft, from) || !draft_holds(draft, to))
        return 0;
    g_autoptr(GArray) steps = draft_path(draft, from, to);
    ARRAY_EACH (const int, step, steps) {
        const DraftNode *lower = draft_node(draft, *step / 2);
        g_array_append_vals(needs, &(int){*step / 2}, 1);
        if (!draft_node(draft, lower->parent)->is_settled ||
            draft_node(draft, lower->parent)->doubt)
            g_array_append_vals(needs, &(int){-1 - lower->parent}, 1);
        proven_bps = fmin(proven_bps, lower->link.proven_bps);
    }
    return proven_bps;
}

/* Returns the rate of its flows. A train on a new path is taken to be as fast as the last was. */
static double note_needs(const Crew *crew, const Trial *trial, GArray *needs)
{
    double rate_bps = 0;
    ARRAY_EACH (const Flow, flow, trial->flows) {
        double proven_bps = note_path(crew->draft, flow->from, flow->to, needs);
        rate_bps += flow->rate_bps > 0 ? flow->rate_bps
                    : proven_bps > 0   ? proven_bps
                                       : crew->last_train_bps;
    }
    ARRAY_EACH (const Ping, ping, trial->pings)
        note_path(crew->draft, ping->from, ping->to, needs);
    return rate_bps;
}

static bool claim(GHashTable *claimed, const GArray *needs)
{
    ARRAY_EACH (const int, need, needs)
        if (g_hash_table_contains(claimed, GINT_TO_POINTER(*need)))
            return false;
    ARRAY_EACH (const int, need, needs)
        g_hash_table_add(claimed, GINT_TO_POINTER(*need));
    return true;
}

/* Takes the seats whose trials go next out of the line. */
static GPtrArray *choose_batch(Crew *crew)
{
    GPtrArray *batch = g_ptr_array_new();
    g_autoptr(GHashTable) claimed = g_hash_table_new(NULL, NULL);
    int kind = kind_of(((Seat *)crew->line->pdata[0])->waiting);
    double total_bps = 0;
    for (guint i = 0; i < crew->line->len;) {
        const Trial *trial = ((Seat *)crew->line->pdata[i])->waiting;
        g_autoptr(GArray) needs = ARRAY_OF(int);
        double rate_bps = note_needs(crew, trial, needs);
        if (kind_of(trial) == kind && (!batch->len || total_bps + rate_bps <= crew->ceiling_bps) &&
            claim(claimed, needs)) {
            total_bps += rate_bps;
            g_ptr_array_add(batch, g_ptr_array_remove_index(crew->line, i));
        } else {
            i++;
        }
    }
    return batch;
}

bool flow_was_punctual(const Flow *flow)
{
    return flow->sent_bps >= 0.88 * flow->rate_bps;
}

static void learn_from(Crew *crew, const GPtrArray *trials)
{
    double total_bps = 0;
    bool fell_behind = false;
    POINTERS_EACH (const Trial, trial, trials) {
        ARRAY_EACH (const Flow, flow, trial->flows) {
            total_bps += flow->rate_bps;
            if (flow->rate_bps == 0 && flow->got.usual_bps > 0)
                crew->last_train_bps = flow->got.usual_bps;
            fell_behind |= flow->sent_bps > 0 && !flow_was_punctual(flow);
        }
        ARRAY_EACH (const Ping, ping, trial->pings)
            if (!trial->flows->len)
                crew->quickest_ns = fmin(crew->quickest_ns, ping->round_trip_ns);
    }
    double ceiling_bps = fell_behind ? fmin(crew->ceiling_bps, 0.7 * total_bps)
                                     : fmax(crew->ceiling_bps, 1.25 * total_bps);
    crew->ceiling_bps = fmin(fmax(ceiling_bps, lowest_ceiling_bps), crew->network->budget_bps);
}

static void run_batch(Crew *crew)
{
    g_autoptr(GPtrArray) batch = choose_batch(crew), trials = g_ptr_array_new();
    POINTERS_EACH (Seat, seat, batch)
        g_ptr_array_add(trials, seat->waiting);
    if (!crew->failure &&
        network_run(crew->network, (Trial **)trials->pdata, (int)trials->len, &crew->failure))
        learn_from(crew, trials);
    POINTERS_EACH (Seat, seat, batch)
        give_turn(crew, seat, NULL);
}

bool crew_run(Crew *crew, const Stage *stage, GError **error)
{
    crew->stage = stage;
    for (fill_seats(crew); crew->line->len || (crew->subjects.length && !crew->failure);
         fill_seats(crew)) {
        if (crew->progress)
            crew->progress(stage->activity, crew->done, crew->total);
        if (crew->line->len)
            run_batch(crew);
    }
    if (crew->progress && crew->total)
        crew->progress(stage->activity, crew->total, crew->total);
    crew->done = crew->total = 0;
    return !crew->failure || FAIL(error, "%s", crew->failure->message);
}

void worker_try(Worker *worker, Trial *trial)
{
    Seat *seat = (Seat *)worker;
    trial_clear_results(trial);
    if (worker->crew->failure)
        return;
    seat->waiting = trial;
    g_ptr_array_add(worker->crew->line, seat);
    give_turn(worker->crew, NULL, seat);
}

void worker_ping(Worker *worker, int from, const int *to, int count, double *round_trip_ns)
{
    for (int first = 0; first < count; first += MAX_PINGS) {
        g_autoptr(Trial) trial = trial_new();
        for (int i = first; i < MIN(count, first + MAX_PINGS); i++)
            g_array_append_vals(trial->pings, &(Ping){.from = from, .to = to[i]}, 1);
        worker_try(worker, trial);
        ARRAY_EACH (const Ping, ping, trial->pings)
            *round_trip_ns++ = ping->round_trip_ns;
    }
}

double crew_ceiling_bps(const Crew *crew)
{
    return crew->ceiling_bps;
}

double crew_quickest_ns(const Crew *crew)
{
    return crew->quickest_ns;
}
