/* The options of `pmon predict`, read into a change. */
#pragma once

#include "analysis/predict/predict.h"
#include "common/hostlist.h"

/* As typed. */
typedef struct {
    gboolean quiet_hosts, quiet_links, balance;
    char *bandwidth, *latency, *topology, *host_count, *grain;
    GStrv speeds, links, places;
} QuestionOptions;

void question_options_clear(QuestionOptions *options);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(QuestionOptions, question_options_clear)

/* Owns what its change points to, but for the options' texts. */
typedef struct {
    Change change;
    GArray *speeds, *rates, *moves;
    double latency_s;
} Question;

/* Reads all but the topology. `question` must be cleared even if this fails. */
MUST_CHECK bool question_read(Question *question, QuestionOptions *options, GError **error);
void question_clear(Question *question);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Question, question_clear)

/* From 0.001 to 1000. */
MUST_CHECK bool parse_factor(const char *text, double *factor, GError **error);

/* Up to a minute. */
MUST_CHECK bool parse_latency(const char *text, double *seconds, GError **error);
