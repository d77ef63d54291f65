#include "loadview/messages.h"

#include "common/search.h"

#include <math.h>

enum { ALL_ARROWS_UP_TO = 150, COLUMNS_PER_ARROW = 12, MAX_IN_FLIGHT = 48 };

static int compare_flights(const void *a, const void *b)
{
    return COMPARE(((const Flight *)a)->sent_ns, ((const Flight *)b)->sent_ns);
}

/* In each stretch of the timeline, the message that ended the longest wait. */
static GArray *choose_arrows(const Scene *scene, GArray *flights)
{
    if (flights->len <= ALL_ARROWS_UP_TO)
        return g_array_ref(flights);
    GArray *arrows = ARRAY_OF(Flight);
    int last_stretch = -1;
    ARRAY_EACH (const Flight, flight, flights) {
        int stretch = (int)(fmax(scene_x(scene, flight->sent_ns), 0) / COLUMNS_PER_ARROW);
        if (stretch != last_stretch)
            g_array_append_val(arrows, *flight);
        else if (flight->waited_ns > ARRAY_AT(Flight, arrows, arrows->len - 1)->waited_ns)
            *ARRAY_AT(Flight, arrows, arrows->len - 1) = *flight;
        last_stretch = stretch;
    }
    return arrows;
}

Messages *messages_new(const Scene *scene)
{
    const Trace *trace = scene->trace;
    GArray *flights = ARRAY_OF(Flight);
    for (int index = 0; index < trace_task_count(trace); index++) {
        const Task *task = trace_task(trace, index);
        ARRAY_EACH (const Receipt, receipt, task->receipts) {
            if (receipt->send.task < 0 || receipt->kind != END_OF_PROGRAM)
                continue;
            const Moment *received = task_moment(task, receipt->moment);
            Flight flight = {trace_time(trace, trace_cause(trace, task, received)),
                             received->time_ns, received->time_ns - received[-1].time_ns,
                             receipt->send.task, index};
            if (flight.received_ns >= scene->from_ns && flight.sent_ns <= scene->to_ns)
                g_array_append_val(flights, flight);
        }
    }
    g_array_sort(flights, compare_flights);
    return g_memdup2(&(Messages){flights, choose_arrows(scene, flights)}, sizeof(Messages));
}

void messages_free(Messages *messages)
{
    g_array_unref(messages->flights);
    g_array_unref(messages->arrows);
    g_free(messages);
}

void messages_draw_arrows(Canvas *canvas, const Messages *messages, const Scene *scene)
{
    cairo_save(canvas->cr);
    cairo_rectangle(canvas->cr, scene->plot.x, scene->plot.y, scene->plot.width,
                    scene->plot.height);
    cairo_clip(canvas->cr);
    ARRAY_EACH (const Flight, flight, messages->arrows) {
        Spot from = {scene_x(scene, flight->sent_ns),
                     scene->task_top[flight->sender] + scene->task_height / 2};
        Spot to = {scene_x(scene, flight->received_ns),
                   scene->task_top[flight->receiver] + scene->task_height / 2};
        draw_arrow(canvas, from, to, COLOUR_INK, 0.6, 0.7);
    }
    cairo_restore(canvas->cr);
}

void messages_draw_legend(Canvas *canvas, const Messages *messages, Spot at)
{
    if (!messages->flights->len)
        return;
    draw_arrow(canvas, at, (Spot){at.x + 15, at.y}, COLOUR_INK, 0.8, 0.9);
    Style style = {11, COLOUR_QUIET_INK, .max_width = canvas->width - MARGIN - at.x - 19};
    if (messages->arrows->len == messages->flights->len)
        label_draw(canvas, (Spot){at.x + 19, at.y}, style, "message");
    else
        label_draw(canvas, (Spot){at.x + 19, at.y}, style, "message (%u of %u drawn)",
                   messages->arrows->len, messages->flights->len);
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
        bool was_awaited = flight.waited_ns >= (flight.received_ns - flight.sent_ns) / 2;
        flight.received_ns = MAX(was_awaited ? flight.received_ns : 0, flight.sent_ns + least_ns);
        if (flight.received_ns > time_ns)
            g_array_append_val(found, flight);
    }
    return found;
}
