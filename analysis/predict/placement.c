#include "analysis/predict/placement.h"

#include "common/parallel.h"
#include "common/text.h"
#include "common/units.h"

#include <math.h>
#include <string.h>

/* The search takes a few seconds at most, or a few replays of a large run. */
enum { MOST_TRIES = 600, LEAST_TRIES = 4, EVENTS_TO_REPLAY = 30000000, EVENTS_PER_HOST = 200 };

typedef struct {
    const Baseline *baseline;
    Change change;
    GArray *moves; /* one for each process */
    Prediction *best;
} Search;

static const char *host_name(const Search *search, guint index)
{
    return ARRAY_AT(HostState, search->change.states, index)->name;
}

/* Keeps it if it is clearly better. */
static bool try_moves(Search *search, const GArray *moves, GError **error)
{
    Change change = search->change;
    change.moves = moves;
    g_auto(Prediction) prediction = {0};
    if (!predict(search->baseline, &change, &prediction, error))
        return false;
    if (search->best->hosts &&
        (double)prediction.predicted.wall_ns > 0.995 * (double)search->best->predicted.wall_ns)
        return true;
    prediction_clear(search->best);
    *search->best = prediction;
    prediction = (Prediction){0};
    g_array_append_vals(g_array_set_size(search->moves, 0), moves->data, moves->len);
    return true;
}

static GArray *as_in_run(const Search *search, bool *is_possible)
{
    const Trace *trace = search->baseline->trace;
    g_autoptr(GHashTable) names = g_hash_table_new(g_str_hash, g_str_equal);
    ARRAY_EACH (const HostState, state, search->change.states)
        g_hash_table_add(names, (void *)state->name);
    GArray *moves = ARRAY_OF(Move);
    ARRAY_EACH (const JobProcess, process, search->baseline->model->job.processes) {
        Move move = {process->first_task, trace_host(trace, process->host)->id};
        *is_possible &= g_hash_table_contains(names, move.host);
        g_array_append_val(moves, move);
    }
    return moves;
}

/* Each next process goes where it gets most of a CPU. Then they are dealt in blocks, since
 * neighbours in rank tend to talk. */
static void fill_freest(const Search *search, GArray *moves)
{
    const GArray *states = search->change.states;
    g_autofree guint *slots = g_new0(guint, states->len);
    Heap crowding = {0};
    for (guint host = 0; host < states->len; host++)
        heap_push(&crowding, 0, host);
    for (guint dealt = 0; dealt < moves->len;) {
        HeapItem item = heap_pop(&crowding);
        const HostState *state = ARRAY_AT(HostState, states, item.value);
        dealt += item.key > 0;
        slots[item.value] += item.key > 0;
        double tasks_per_cpu = (slots[item.value] + 1 + state->outsiders) / state->cpus;
        heap_push(&crowding, fmax(round(10 * tasks_per_cpu), 10) + (double)item.value / states->len,
                  item.value);
    }
    g_free(crowding.items);
    for (guint host = 0, next = 0; host < states->len; host++)
        for (guint slot = 0; slot < slots[host]; slot++)
            ARRAY_AT(Move, moves, next++)->host = host_name(search, host);
}

/* One process goes elsewhere, or two change places. */
static GArray *vary(const Search *search, GRand *random)
{
    GArray *moves = g_array_copy(search->moves);
    Move *one = ARRAY_AT(Move, moves, g_rand_int_range(random, 0, (gint32)moves->len)),
         *other = ARRAY_AT(Move, moves, g_rand_int_range(random, 0, (gint32)moves->len));
    const char *host = one->host;
    if (g_rand_boolean(random) && strcmp(host, other->host) != 0) {
        one->host = other->host;
        other->host = host;
    } else {
        one->host = host_name(
            search, (guint)g_rand_int_range(random, 0, (gint32)search->change.states->len));
    }
    return moves;
}

bool placement_find(const Baseline *baseline, const Change *change, Prediction *best,
                    Outcome *as_placed, GError **error)
{
    g_autoptr(GArray) kept = ARRAY_OF(Move);
    Search search = {baseline, *change, kept, best};
    bool is_possible = true;
    g_autoptr(GArray) moves = as_in_run(&search, &is_possible);
    uint64_t events = baseline->trace->event_count,
             tries = CLAMP(EVENTS_TO_REPLAY /
                               (events + (uint64_t)EVENTS_PER_HOST * change->states->len),
                           LEAST_TRIES, MOST_TRIES);
    G_GNUC_UNUSED g_autoptr(Progress) progress = progress_begin("searching", (tries + 2) * events);
    if (is_possible && !try_moves(&search, moves, error))
        return false;
    *as_placed = is_possible ? best->predicted : (Outcome){0};
    fill_freest(&search, moves);
    bool is_sound = try_moves(&search, moves, error);
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    while (is_sound && tries--) {
        g_autoptr(GArray) varied = vary(&search, random);
        is_sound = try_moves(&search, varied, error);
    }
    return is_sound;
}

char *placement_to_host_file(const Model *model, const Prediction *prediction)
{
    bool is_mpi = job_process_of(&model->job, 0)->runtime == RUNTIME_MPI;
    g_autofree char *name = text_printable(model->trace->name);
    GString *out = g_string_new(NULL);
    g_string_printf(out, "# %s is predicted to take %s on these hosts.\n%s", name,
                    format_ns(prediction->predicted.wall_ns).text,
                    is_mpi ? "# A line for each rank. Give Open MPI --map-by seq.\n" : "");
    g_autoptr(GHashTable) tasks_on = g_hash_table_new_full(g_str_hash, g_str_equal, NULL, g_free);
    g_autoptr(GPtrArray) lines = g_ptr_array_new();
    ARRAY_EACH (const JobProcess, process, model->job.processes) {
        int task = process->first_task;
        char *host = prediction->hosts->pdata[task];
        const char *before = g_hash_table_lookup(tasks_on, host);
        if (is_mpi || !before)
            g_ptr_array_add(lines, host);
        g_hash_table_insert(tasks_on, host,
                            g_strdup_printf("%s %d", before && !is_mpi ? before : "", task));
    }
    POINTERS_EACH (const char, host, lines) {
        g_autofree char *printable = text_printable(host);
        if (!is_mpi)
            g_string_append_printf(out, "# for tasks%s\n",
                                   (char *)g_hash_table_lookup(tasks_on, host));
        g_string_append_printf(out, "%s\n", printable);
    }
    return g_string_free(out, FALSE);
}
