#include "loadmon/rates.h"

#include <math.h>
#include <string.h>

/* /proc/stat counts in hundredths of a second, and each column is rounded on its own. */
static const double tick_slack_s = 0.03;

static double increase(double earlier, double later)
{
    return later >= earlier ? later - earlier : NAN;
}

static void counter_rates(const Reading *earlier, Reading *reading, double span_s)
{
    const Subject *subject = &subjects[reading->subject];
    for (int i = 0; i < subject->field_count; i++) {
        const Field *field = &subject->fields[i];
        if (field->is_counter)
            reading->value[i] = increase(earlier->value[i], reading->value[i]) / span_s *
                                (field->unit == UNIT_SECONDS ? 100 : 1);
    }
}

/* Shares of the time that the CPUs had. The kernel moves time between idle and iowait after the
 * fact, so when the columns do not add up to the span, only the busy ones are believed. */
static void cpu_shares(const Reading *earlier, Reading *reading, double capacity_s)
{
    double spent[CPU_ONLINE];
    for (int i = 0; i < CPU_ONLINE; i++)
        spent[i] = increase(earlier->value[i], reading->value[i]);
    double working = spent[CPU_BUSY] + fmax(spent[CPU_STEAL], 0);
    double total =
        working + spent[CPU_IDLE] + (isnan(reading->value[CPU_IOWAIT]) ? 0 : spent[CPU_IOWAIT]);
    if (!(total > 0 && fabs(total - capacity_s) <= fmax(capacity_s / 4, tick_slack_s))) {
        total = fmax(capacity_s, working);
        spent[CPU_IDLE] = spent[CPU_IOWAIT] = NAN;
    }
    bool is_possible = working <= 2 * capacity_s + tick_slack_s;
    for (int i = 0; i < CPU_ONLINE; i++)
        reading->value[i] =
            is_possible && !isnan(spent[i]) ? fmin(100 * spent[i] / total, 100) : NAN;
}

/* The host's line in /proc/stat jumps when a CPU goes off or on line; the cores' lines do not. */
static void average_cores(Sample *rates)
{
    double sums[CPU_ONLINE] = {0};
    int known[CPU_ONLINE] = {0}, cores = 0;
    ARRAY_EACH (const Reading, reading, rates->readings) {
        if (reading->subject != SUBJECT_CORE)
            continue;
        cores++;
        for (int i = 0; i < CPU_ONLINE; i++) {
            known[i] += !isnan(reading->value[i]);
            sums[i] += fmax(reading->value[i], 0);
        }
    }
    for (int i = 0; cores && i < CPU_ONLINE; i++)
        sample_values(rates, SUBJECT_CPU)[i] = known[i] ? sums[i] / known[i] : NAN;
}

/* Parts keep their order between samples, so the search starts after the last match. */
static const Reading *find_earlier(const Sample *earlier, const Reading *reading, guint *hint)
{
    guint count = earlier->readings->len;
    for (guint step = 0; step < count; step++) {
        guint index = (*hint + step) % count;
        const Reading *other = ARRAY_AT(Reading, earlier->readings, index);
        if (other->subject == reading->subject && other->identity == reading->identity &&
            (reading->identity || strcmp(other->name, reading->name) == 0)) {
            *hint = index + 1;
            return other;
        }
    }
    return NULL;
}

Sample *rates_between(const Sample *earlier, const Sample *later)
{
    Sample *rates = sample_new();
    rates->time_s = later->time_s;
    rates->clock_ns = later->clock_ns;
    rates->span_ns = MAX(later->clock_ns - earlier->clock_ns, 1);
    double span_s = seconds_of(rates->span_ns);

    g_array_set_size(rates->readings, 0);
    guint hint = 0;
    ARRAY_EACH (const Reading, current, later->readings) {
        const Reading *before = find_earlier(earlier, current, &hint);
        if (!before)
            continue;
        Reading reading = *current;
        if (reading.subject == SUBJECT_CORE)
            cpu_shares(before, &reading, span_s);
        else if (reading.subject == SUBJECT_CPU)
            cpu_shares(before, &reading, span_s * reading.value[CPU_ONLINE]);
        else
            counter_rates(before, &reading, span_s);
        g_array_append_val(rates->readings, reading);
    }
    average_cores(rates);
    /* Sums of rates, since sums of counters jump when a part comes or goes. */
    sample_total_parts(rates, SUBJECT_NETWORK, SUBJECT_INTERFACE);
    sample_total_parts(rates, SUBJECT_DISK, SUBJECT_DEVICE);
    return rates;
}
