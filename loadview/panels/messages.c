#include "loadview/panels/messages.h"

#include "common/parallel.h"
#include "common/search.h"

#include <math.h>

enum {
    ALL_ARROWS_UP_TO = 200,
    ALL_BUNDLES_UP_TO = 40,
    CELL_COLUMNS = 16,              /* a bundle is of the messages that end in one cell */
    MOST_PARTIES = 32,              /* and go from one party of neighbouring tasks to another */
    PARTY_OF_OTHERS = MOST_PARTIES, /* the tasks that are not chosen */
    CELLS_IN_A_STRETCH = 4,         /* with too many bundles, a stretch has two arrows */
    STUB_LENGTH = 13,
    MAX_IN_FLIGHT = 48
};

/* An arrow is fainter where it only passes over the hosts' load. */
static const double arrow_opacity = 0.6, passing_opacity = 0.1;

typedef struct {
    uint64_t key;
    Flight flight; /* its ends are those of the part that was waited for longest */
    double sent_ns, received_ns, most_waited_ns;
    bool is_inside; /* one row */
} Bundle;

typedef struct {
    const States *states;
    int *party_of;
    int64_t least_shift_ns, most_shift_ns;
    GMutex lock;
    OrderedMap bundles;
    GArray *singles; /* incomplete, once they are too many */
} Bundling;

typedef struct {
    const Bundling *shared;
    int receiver;
    OrderedMap bundles;
    GArray *singles;
    double count;
} Receiving;

static void bundle_add(Bundle *sum, const Bundle *part)
{
    sum->is_inside = part->is_inside;
    sum->flight.count += part->flight.count;
    sum->flight.waited_ns += part->flight.waited_ns;
    sum->sent_ns += part->sent_ns;
    sum->received_ns += part->received_ns;
    if (part->most_waited_ns < sum->most_waited_ns)
        return;
    sum->most_waited_ns = part->most_waited_ns;
    sum->flight.sender = part->flight.sender;
    sum->flight.receiver = part->flight.receiver;
}

/* Or NULL, for a task that is not chosen. */
static const Row *row_of(const States *states, int task, int64_t time_ns)
{
    return states->layout->selection->has_task[task] && states->layout->rows->len
               ? states_row_of(states, task, time_ns)
               : NULL;
}

static bool is_inside(const States *states, const Flight *flight)
{
    return row_of(states, flight->sender, flight->sent_ns) ==
           row_of(states, flight->receiver, flight->received_ns);
}

static void add_interval(void *data, const Interval *interval)
{
    Receiving *receiving = data;
    const RowLayout *layout = receiving->shared->states->layout;
    const Selection *selection = layout->selection;
    int sender = (int)interval->key, receiver = receiving->receiver;
    if ((!selection->has_task[sender] && !selection->has_task[receiver]) || !interval->count)
        return;
    int64_t slack_ns = (interval_length_ns(interval) - interval->amount / interval->count) / 2;
    Flight flight = {interval->from_ns + slack_ns + selection->task_shift_ns[sender],
                     interval->to_ns - slack_ns + selection->task_shift_ns[receiver],
                     (double)interval->count,
                     (double)interval->lost_ns,
                     sender,
                     receiver};
    /* A shift can make a message arrive before it was sent. */
    if (MAX(flight.sent_ns, flight.received_ns) + slack_ns < layout->window.from_ns ||
        MIN(flight.sent_ns, flight.received_ns) - slack_ns > layout->window.to_ns)
        return;
    if ((receiving->count += flight.count) <= ALL_ARROWS_UP_TO)
        g_array_append_val(receiving->singles, flight);
    const int *party_of = receiving->shared->party_of;
    bool inside = is_inside(receiving->shared->states, &flight);
    uint64_t key =
        key_of_pair(window_column(layout->window, flight.received_ns) / CELL_COLUMNS,
                    2 * (party_of[sender] * (MOST_PARTIES + 1) + party_of[receiver]) + inside);
    bundle_add(ordered_map_at(&receiving->bundles, key),
               &(Bundle){key, flight, (double)flight.sent_ns * flight.count,
                         (double)flight.received_ns * flight.count, flight.waited_ns, inside});
}

/* Only a message's receiver lists it, and either end may be the one that is in the picture. */
static void read_receiver(void *data, int receiver)
{
    Bundling *bundling = data;
    const RowLayout *layout = bundling->states->layout;
    g_autoptr(GArray) singles = ARRAY_OF(Flight);
    Receiving receiving = {bundling, receiver, ORDERED_MAP_OF(Bundle), singles, 0};
    Query query = window_query(layout->window, INTERVAL_GROUPED);
    query.from_ns -= bundling->most_shift_ns;
    query.to_ns -= bundling->least_shift_ns;
    index_read(layout->index, TRACK_MESSAGES, receiving.receiver, &query, add_interval, &receiving);
    g_mutex_lock(&bundling->lock);
    ARRAY_EACH (const Bundle, part, receiving.bundles.rows)
        bundle_add(ordered_map_at(&bundling->bundles, part->key), part);
    if (bundling->singles->len <= ALL_ARROWS_UP_TO)
        g_array_append_vals(bundling->singles, singles->data, singles->len);
    g_mutex_unlock(&bundling->lock);
    ordered_map_clear(&receiving.bundles);
}

static int compare_flights(const void *first, const void *second)
{
    const Flight *a = first, *b = second;
    return a->sent_ns != b->sent_ns ? COMPARE(a->sent_ns, b->sent_ns)
                                    : COMPARE(a->receiver, b->receiver);
}

static uint64_t stretch_of(const Bundle *bundle)
{
    return (bundle->key >> 32) / CELLS_IN_A_STRETCH;
}

/* By stretch, and in each the one that was waited for longest first. */
static int compare_bundles(const void *first, const void *second)
{
    const Bundle *a = first, *b = second;
    return stretch_of(a) != stretch_of(b) || a->flight.waited_ns == b->flight.waited_ns
               ? COMPARE(a->key, b->key)
               : COMPARE(b->flight.waited_ns, a->flight.waited_ns);
}

/* The most awaited, and the most awaited of those that go back to its sender. Waits alone would
 * show a master that only sends. */
static void choose_arrows(GArray *arrows, const int *party_of, const Bundle *first,
                          const Bundle *end)
{
    const Bundle *back = first + 1;
    while (back < end && party_of[back->flight.receiver] != party_of[first->flight.sender])
        back++;
    g_array_append_val(arrows, first->flight);
    if (first + 1 < end)
        g_array_append_val(arrows, (back < end ? back : first + 1)->flight);
}

static void list_bundles(Messages *messages, const Bundling *bundling)
{
    g_autoptr(GArray) between_rows = ARRAY_OF(Bundle);
    ARRAY_EACH (Bundle, bundle, bundling->bundles.rows) {
        bundle->flight.sent_ns = llround(bundle->sent_ns / bundle->flight.count);
        bundle->flight.received_ns = llround(bundle->received_ns / bundle->flight.count);
        g_array_append_val(messages->flights, bundle->flight);
        g_array_append_vals(between_rows, bundle, !bundle->is_inside);
    }
    g_array_sort(between_rows, compare_bundles);
    bool has_room = between_rows->len <= ALL_BUNDLES_UP_TO;
    for (guint first = 0, end = 1; first < between_rows->len; first = end++) {
        const Bundle *all = ARRAY_AT(Bundle, between_rows, 0);
        while (!has_room && end < between_rows->len &&
               stretch_of(all + end) == stretch_of(all + first))
            end++;
        choose_arrows(messages->arrows, bundling->party_of, all + first, all + end);
    }
}

Messages *messages_new(const States *states)
{
    const Selection *selection = states->layout->selection;
    int tasks = (int)selection->index->task_count;
    Messages messages = {ARRAY_OF(Flight), ARRAY_OF(Flight), 0, 0, 0};
    g_autofree int *party_of = g_new0(int, selection->index->tasks->len);
    g_autoptr(GArray) singles = ARRAY_OF(Flight);
    Bundling bundling = {states, party_of, .bundles = ORDERED_MAP_OF(Bundle), .singles = singles};
    for (int task = 0; task < tasks; task++) {
        party_of[task] = PARTY_OF_OTHERS;
        bundling.least_shift_ns = MIN(bundling.least_shift_ns, selection->task_shift_ns[task]);
        bundling.most_shift_ns = MAX(bundling.most_shift_ns, selection->task_shift_ns[task]);
    }
    for (guint i = 0; i < selection->tasks->len; i++)
        party_of[selection_task(selection, i)] =
            (int)((uint64_t)i * MOST_PARTIES / MAX(selection->tasks->len, MOST_PARTIES));
    if (selection_shows(selection, PART_MESSAGES))
        parallel_each(tasks, read_receiver, &bundling);
    ARRAY_EACH (const Bundle, bundle, bundling.bundles.rows) {
        messages.count += bundle->flight.count;
        messages.inside_count += bundle->is_inside ? bundle->flight.count : 0;
    }
    if (messages.count <= ALL_ARROWS_UP_TO) {
        g_array_append_vals(messages.flights, singles->data, singles->len);
        ARRAY_EACH (const Flight, flight, singles)
            g_array_append_vals(messages.arrows, flight, !is_inside(states, flight));
    } else {
        list_bundles(&messages, &bundling);
    }
    ordered_map_clear(&bundling.bundles);
    g_array_sort(messages.flights, compare_flights);
    g_array_sort(messages.arrows, compare_flights);
    ARRAY_EACH (const Flight, arrow, messages.arrows)
        messages.drawn_count += arrow->count;
    return g_memdup2(&messages, sizeof messages);
}

void messages_free(Messages *messages)
{
    g_array_unref(messages->flights);
    g_array_unref(messages->arrows);
    g_free(messages);
}

static Spot end_of(const States *states, int task, int64_t time_ns)
{
    Box row = row_layout_row_box(states->layout, states_row_of(states, task, time_ns));
    return (Spot){row_layout_x(states->layout, time_ns), box_centre(row).y};
}

/* Cairo's coordinates end at 2^23, so an end that is far off is brought nearer along its line. */
static Spot within_reach(Spot end, Spot other, double reach)
{
    double x = CLAMP(end.x, -reach, reach);
    return x == end.x || other.x == end.x
               ? (Spot){x, end.y}
               : spot_between(end, other, (x - end.x) / (other.x - end.x));
}

static bool is_stub(const Selection *selection, const Flight *flight)
{
    return !selection->has_task[flight->sender] || !selection->has_task[flight->receiver];
}

/* A short arrow from or to a ring, which stands for a task that has no row. */
static void draw_stub(Canvas *canvas, Spot at, bool is_outgoing, Colour colour, double opacity)
{
    Spot ring = {at.x + (is_outgoing ? 0.7 : -0.7) * STUB_LENGTH, at.y - 0.7 * STUB_LENGTH},
         edge = spot_between(ring, at, 2.0 / STUB_LENGTH);
    draw_arrow(canvas, is_outgoing ? at : edge, is_outgoing ? edge : at, colour, opacity, 0.8);
    fill_dot(canvas, ring, 2.5, colour);
    fill_dot(canvas, ring, 1.6, COLOUR_PAPER);
}

static void draw_flights(Canvas *canvas, const Messages *messages, const States *states,
                         Colour colour, double opacity)
{
    const RowLayout *layout = states->layout;
    double most = 2, reach = 10 * layout->plot.width;
    ARRAY_EACH (const Flight, flight, messages->arrows)
        most = fmax(most, flight->count);
    ARRAY_EACH (const Flight, flight, messages->arrows) {
        bool is_outgoing = layout->selection->has_task[flight->sender];
        if (is_stub(layout->selection, flight)) {
            Spot at = is_outgoing ? end_of(states, flight->sender, flight->sent_ns)
                                  : end_of(states, flight->receiver, flight->received_ns);
            draw_stub(canvas, within_reach(at, at, reach), is_outgoing, colour, opacity);
            continue;
        }
        Spot from = end_of(states, flight->sender, flight->sent_ns),
             to = end_of(states, flight->receiver, flight->received_ns);
        draw_arrow(canvas, within_reach(from, to, reach), within_reach(to, from, reach), colour,
                   opacity, 0.7 + fmin(log10(most) / 6, 0.6) * log(flight->count) / log(most));
    }
}

static void trace_strips(Canvas *canvas, const RowLayout *layout)
{
    ARRAY_EACH (const Band, band, layout->bands)
        cairo_rectangle(canvas->cr, layout->plot.x, band->strips_top, layout->plot.width,
                        band->bottom - band->strips_top);
}

void messages_draw_arrows(Canvas *canvas, const Messages *messages, const States *states)
{
    const RowLayout *layout = states->layout;
    bool is_lit = layout->selection->parts[PART_MESSAGES] == VISIBILITY_HIGHLIGHTED;
    /* Thin strips would only chop the arrows up. */
    bool spares_strips = !is_lit && layout->strip_height[GAUGE_CPU] >= 8;
    for (int is_passing = 0; is_passing <= spares_strips; is_passing++) {
        cairo_save(canvas->cr);
        if (!is_passing)
            cairo_rectangle(canvas->cr, layout->plot.x, layout->plot.y - STUB_LENGTH,
                            layout->plot.width, layout->plot.height + STUB_LENGTH);
        if (spares_strips)
            trace_strips(canvas, layout);
        cairo_set_fill_rule(canvas->cr, CAIRO_FILL_RULE_EVEN_ODD);
        cairo_clip(canvas->cr);
        cairo_set_fill_rule(canvas->cr, CAIRO_FILL_RULE_WINDING);
        draw_flights(canvas, messages, states, is_lit ? COLOUR_HIGHLIGHT : COLOUR_INK,
                     is_lit       ? 1
                     : is_passing ? passing_opacity
                                  : arrow_opacity);
        cairo_restore(canvas->cr);
    }
}

/* It accounts for every message that has no arrow. */
static char *words_for_arrows(const Messages *messages)
{
    double between_rows = messages->count - messages->inside_count;
    GString *words = g_string_new(NULL);
    if (messages->drawn_count < between_rows)
        g_string_printf(words, "only %s of %s messages: the most awaited each way, in bundles",
                        format_count(messages->drawn_count).text, format_count(between_rows).text);
    else if (between_rows > messages->arrows->len)
        g_string_printf(words, "%s messages in bundles; thicker is more",
                        format_count(between_rows).text);
    else if (between_rows > 0)
        g_string_assign(words, "message");
    if (messages->inside_count > 0)
        g_string_append_printf(
            words, "%s%s %s", words->len ? "; " : "", format_count(messages->inside_count).text,
            words->len ? "more stay within a row" : "sent within a row, not drawn");
    return g_string_free(words, FALSE);
}

double messages_draw_legend(Canvas *canvas, const Messages *messages, const Selection *selection,
                            Spot at)
{
    if (messages->count <= 0)
        return 0;
    draw_arrow(canvas, at, (Spot){at.x + 15, at.y}, COLOUR_INK, 0.8, 0.9);
    Style style = {11, COLOUR_QUIET_INK, .max_width = canvas->width - MARGIN - at.x - 19};
    g_autofree char *words = words_for_arrows(messages);
    double width = 33 + label_draw(canvas, (Spot){at.x + 19, at.y}, style, "%s", words);
    ARRAY_EACH (const Flight, flight, messages->arrows) {
        if (!is_stub(selection, flight))
            continue;
        draw_stub(canvas, (Spot){at.x + width, at.y + 5}, true, COLOUR_INK, 0.8);
        return width + 33 +
               label_draw(canvas, (Spot){at.x + width + 19, at.y}, style,
                          "to or from a task not shown");
    }
    return width;
}

GArray *messages_in_flight(const Messages *messages, int64_t time_ns, int64_t least_ns)
{
    GArray *found = ARRAY_OF(Flight);
    guint end = first_after(messages->flights, time_ns),
          recent = end - first_after(messages->flights, time_ns - least_ns);
    /* Thinning by index keeps the same messages from frame to frame. */
    guint stride = 1U << g_bit_storage(recent / MAX_IN_FLIGHT) >> (recent < MAX_IN_FLIGHT);
    for (guint i = 0; i < end; i += stride) {
        Flight flight = *ARRAY_AT(Flight, messages->flights, i);
        /* One that its receiver did not wait for had arrived long before it was taken. */
        bool was_awaited =
            flight.waited_ns / flight.count >= (double)(flight.received_ns - flight.sent_ns) / 2;
        flight.received_ns = MAX(was_awaited ? flight.received_ns : 0, flight.sent_ns + least_ns);
        if (flight.received_ns > time_ns)
            g_array_append_val(found, flight);
    }
    return found;
}
