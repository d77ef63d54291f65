#include "loadmon/command/span.h"

#include "common/cli.h"
#include "common/times.h"
#include "loadmon/rrd_file.h"

#include <math.h>

static int64_t round_step(int64_t least_s, int64_t kept_s)
{
    static const int64_t steps[] = {1,   2,    5,    10,   15,   30,    60,    120,  300,
                                    600, 1200, 1800, 3600, 7200, 14400, 28800, 43200};
    for (size_t i = 0; i < G_N_ELEMENTS(steps); i++)
        if (steps[i] >= least_s && steps[i] % kept_s == 0)
            return steps[i];
    return (least_s + 86399) / 86400 * 86400;
}

bool span_take_times(SpanOptions *options, const char *default_from, Span *span, GError **error)
{
    g_autofree char *from = g_steal_pointer(&options->from), *to = g_steal_pointer(&options->to);
    int64_t now_s = (int64_t)clock_wall_s();
    /* The default start is counted back from the end that was asked for. */
    if (!cli_option_is("to", parse_date(to ? to : "now", now_s, &span->to_s, error), error) ||
        !cli_option_is(
            "from",
            parse_date(from ? from : default_from, from ? now_s : span->to_s, &span->from_s, error),
            error))
        return false;
    return span->from_s < span->to_s ||
           FAIL(error, "%s is not before %s", format_date(span->from_s).text,
                format_date(span->to_s).text);
}

bool span_take(SpanOptions *options, const char *default_from, size_t most_points, Span *span,
               GError **error)
{
    g_autofree char *step = g_steal_pointer(&options->step);
    int64_t now_s = (int64_t)clock_wall_s();
    double step_s = 0;
    if (!span_take_times(options, default_from, span, error) ||
        (step && !cli_option_is("step", parse_seconds(step, &step_s, error), error)))
        return false;
    if (step && (step_s < 1 || step_s != floor(step_s)))
        return FAIL(error, "the step is a whole number of seconds");
    span->step_s = step ? (int64_t)step_s
                        : round_step((span->to_s - span->from_s - 1) / (int64_t)most_points + 1,
                                     rrd_step_at_age(now_s - span->from_s));
    span->from_s -= span->from_s % span->step_s;
    span->points = (size_t)((span->to_s - span->from_s - 1) / span->step_s + 1);
    span->to_s = span_time_s(span, span->points - 1);
    return span->points <= RRD_MAX_POINTS ||
           FAIL(error, "that is %zu points, and the limit is %d. Take a longer --step.",
                span->points, RRD_MAX_POINTS);
}
