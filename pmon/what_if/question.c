#include "pmon/what_if/question.h"

#include "common/cli.h"
#include "common/units.h"

#include <string.h>

void question_options_clear(QuestionOptions *options)
{
    char *texts[] = {options->bandwidth, options->latency, options->topology, options->host_count,
                     options->grain};
    for (size_t i = 0; i < G_N_ELEMENTS(texts); i++)
        g_free(texts[i]);
    g_strfreev(options->speeds);
    g_strfreev(options->links);
    g_strfreev(options->places);
}

bool parse_factor(const char *text, double *factor, GError **error)
{
    char *rest;
    *factor = g_ascii_strtod(text, &rest);
    return (rest != text && (!*rest || g_str_equal(rest, "x")) && *factor >= 0.001 &&
            *factor <= 1000) ||
           FAIL(error, "\"%s\" is not a factor from 0.001 to 1000, such as 2 or 0.5", text);
}

bool parse_latency(const char *text, double *seconds, GError **error)
{
    return parse_seconds(text, seconds, error) &&
           (*seconds <= 60 || FAIL(error, "\"%s\" is more than a minute", text));
}

/* Cuts "name=value" in two, and returns the value, or NULL. */
static const char *split(char *text)
{
    char *sign = strrchr(text, '=');
    if (sign)
        *sign = '\0';
    return sign ? sign + 1 : NULL;
}

static bool read_speed(Question *question, char *text, GError **error)
{
    const char *value = split(text);
    Setting speed = {text, 0};
    if (!parse_factor(value ? value : text, value ? &speed.value : &question->change.cpu_speed,
                      error))
        return false;
    g_array_append_vals(question->speeds, &speed, value != NULL);
    return true;
}

static bool read_link(Question *question, char *text, GError **error)
{
    const char *value = split(text);
    Setting rate = {text, 0};
    if (value ? !parse_bit_rate(value, &rate.value, error)
              : !FAIL(error, "\"%s\" is not ID=RATE, such as sw1-sw2=1G", text))
        return false;
    g_array_append_val(question->rates, rate);
    return true;
}

static bool read_place(Question *question, char *text, GError **error)
{
    Move move = {0, split(text)};
    if (move.host ? !parse_integer(text, 0, INT_MAX, &move.task, error)
                  : !FAIL(error, "\"%s\" is not TASK=HOST, such as 3=n9", text))
        return false;
    g_array_append_val(question->moves, move);
    return true;
}

static bool read_each(Question *question, const char *name, char **texts,
                      bool (*read)(Question *, char *, GError **), GError **error)
{
    for (; texts && *texts; texts++)
        if (!read(question, *texts, error))
            return cli_option_is(name, false, error);
    return true;
}

bool question_read(Question *question, QuestionOptions *options, GError **error)
{
    *question = (Question){
        .speeds = ARRAY_OF(Setting), .rates = ARRAY_OF(Setting), .moves = ARRAY_OF(Move)};
    Change *change = &question->change;
    *change = (Change){
        options->quiet_hosts,       options->quiet_links,
        options->balance,           .latency_s = options->latency ? &question->latency_s : NULL,
        .speeds = question->speeds, .rates = question->rates,
        .moves = question->moves};
    return read_each(question, "cpu-speed", options->speeds, read_speed, error) &&
           read_each(question, "link", options->links, read_link, error) &&
           read_each(question, "place", options->places, read_place, error) &&
           cli_option_is("bandwidth",
                         !options->bandwidth ||
                             parse_bit_rate(options->bandwidth, &change->bandwidth_bps, error),
                         error) &&
           cli_option_is("latency",
                         !options->latency ||
                             parse_latency(options->latency, &question->latency_s, error),
                         error) &&
           cli_option_is("grain",
                         !options->grain || parse_factor(options->grain, &change->grain, error),
                         error) &&
           cli_option_is("host-count",
                         !options->host_count || parse_integer(options->host_count, 1, HOSTLIST_MAX,
                                                               &change->host_count, error),
                         error);
}

void question_clear(Question *question)
{
    g_clear_pointer(&question->speeds, g_array_unref);
    g_clear_pointer(&question->rates, g_array_unref);
    g_clear_pointer(&question->moves, g_array_unref);
}
