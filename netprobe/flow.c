#include "netprobe/flow.h"

#include "common/quantile.h"

enum {
    SKIPPED_PACKETS = 4, /* a shaper lets the first few through at once */
    STRETCH = 6,
};

/* On a steady link a gap is about like the next. In bursts, a few gaps hold much of the time. */
static double steady_share(const double *time_ns, guint count)
{
    g_autoptr(GArray) gaps = ARRAY_OF(double);
    for (guint i = 1; i < count; i++)
        g_array_append_vals(gaps, &(double){time_ns[i] - time_ns[i - 1]}, 1);
    return quantile_of(gaps, 0.5) * (count - 1) / time_ns[count - 1];
}

/* The first burst was held for a time that is not known, so the clock starts at its end. */
static double sustained_rate(const double *time_ns, guint count)
{
    guint last = count - 1, from = 0;
    while (from + 1 < last && (time_ns[from + 1] - time_ns[from]) * last < time_ns[last])
        from++;
    return FLOW_FRAME_BYTES * 8e9 * (last - from) / fmax(time_ns[last] - time_ns[from], 1);
}

/* The usual rate is the median over many stretches, so that one stall changes nothing. */
static Reception rates_of(const Arrival *arrivals, int count)
{
    g_autoptr(GArray) times = ARRAY_OF(double), spans = ARRAY_OF(double);
    const Arrival *first = NULL;
    for (int i = SKIPPED_PACKETS; i < count; i++) {
        first = !first && arrivals[i].arrived_ns ? &arrivals[i] : first;
        if (arrivals[i].arrived_ns)
            g_array_append_vals(times,
                                &(double){(double)(arrivals[i].arrived_ns - first->arrived_ns)}, 1);
    }
    const double *time_ns = (double *)(void *)times->data;
    for (guint i = STRETCH; i < times->len; i++)
        g_array_append_vals(spans, &(double){time_ns[i] - time_ns[i - STRETCH]}, 1);
    double span_ns = quantile_of(spans, 0.5);
    if (isnan(span_ns))
        return RECEPTION_NONE;
    /* Foreign traffic makes pauses too, but at most as long as the train itself. */
    double steady = steady_share(time_ns, times->len);
    /* Packets that were never cut apart have one stamp. */
    return (Reception){.usual_bps = FLOW_FRAME_BYTES * 8e9 * STRETCH / fmax(span_ns, 1),
                       .mean_bps = FLOW_FRAME_BYTES * 8e9 * (times->len - 1) /
                                   fmax(time_ns[times->len - 1], 1),
                       .is_bunched = steady < 0.8,
                       .sustained_bps = steady < 0.5 ? sustained_rate(time_ns, times->len) : NAN};
}

static Reception reception_of(const Arrival *arrivals, int count)
{
    Reception got = rates_of(arrivals, count);
    double quickest_ns = NAN, quickest_late_ns = NAN;
    const Arrival *first = NULL;
    for (int i = 0; i < count; i++) {
        if (!arrivals[i].arrived_ns)
            continue;
        first = first ? first : &arrivals[i];
        got.packets++;
        double delay_ns = (double)(arrivals[i].arrived_ns - first->arrived_ns) -
                          (double)(arrivals[i].sent_ns - first->sent_ns);
        quickest_ns = fmin(quickest_ns, delay_ns);
        if (i >= count - count / 4)
            quickest_late_ns = fmin(quickest_late_ns, delay_ns);
    }
    got.queue_ns = quickest_late_ns - quickest_ns;
    return got;
}

Reception flow_reception(const Arrival *arrivals, int count)
{
    g_autofree Arrival *by_card = g_memdup2(arrivals, sizeof *arrivals * (size_t)count);
    bool is_by_card = true;
    for (int i = 0; i < count; i++) {
        is_by_card &= !arrivals[i].arrived_ns || arrivals[i].card_ns;
        by_card[i].arrived_ns = arrivals[i].card_ns;
    }
    Reception got = reception_of(is_by_card ? by_card : arrivals, count);
    got.is_by_card = is_by_card && got.packets;
    return got;
}
