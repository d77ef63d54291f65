/* A host's counters and gauges at one moment, and the rates between two moments. */
#pragma once

#include "common/json.h"
#include "loadmon/metrics.h"

enum { PART_NAME_BYTES = 72 };

typedef struct {
    SubjectId subject;
    int identity;  /* an interface's index, which outlasts a new name; else 0 */
    int lid;       /* of an InfiniBand port; else 0 */
    bool is_stale; /* it repeats an earlier sample's values, which are costly to read */
    bool in_total; /* counts toward the host's traffic */
    char name[PART_NAME_BYTES];
    double limit_bps; /* what an interface or a port can really send, if that is known; else 0 */
    double value[FIELDS_MAX]; /* NaN is unknown */
} Reading;

typedef struct {
    double time_s;
    int64_t clock_ns;
    int64_t span_ns;  /* of rates */
    GArray *readings; /* the host-wide ones in the order of SubjectId, then the parts */
} Sample;

/* Everything starts unknown. Samples are reference counted. */
Sample *sample_new(void);
Sample *sample_ref(Sample *sample);
void sample_unref(Sample *sample);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Sample, sample_unref)

/* The values of a host-wide subject. Valid until a part is added. */
static inline double *sample_values(const Sample *sample, SubjectId subject)
{
    return ARRAY_AT(Reading, sample->readings, subject)->value;
}

Reading *sample_add_part(Sample *sample, SubjectId subject, const char *name);
bool reading_is_known(const Reading *reading);

/* Sets a host-wide subject to the sum of its parts that are `in_total`. */
void sample_total_parts(Sample *sample, SubjectId total, SubjectId part);

/* The pmon-sample document. */
json_t *sample_to_json(const Sample *sample, const char *host);
