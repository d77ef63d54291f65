#include "loadmon/sample.h"

#include <math.h>

Sample *sample_new(void)
{
    Sample *sample = g_rc_box_new0(Sample);
    sample->readings = g_array_sized_new(FALSE, TRUE, sizeof(Reading), 2 * SUBJECT_FIRST_PART);
    for (SubjectId subject = 0; subject < SUBJECT_FIRST_PART; subject++)
        sample_add_part(sample, subject, "");
    return sample;
}

Sample *sample_ref(Sample *sample)
{
    return g_rc_box_acquire(sample);
}

static void sample_clear(void *sample)
{
    g_array_unref(((Sample *)sample)->readings);
}

void sample_unref(Sample *sample)
{
    g_rc_box_release_full(sample, sample_clear);
}

Reading *sample_add_part(Sample *sample, SubjectId subject, const char *name)
{
    Reading reading = {.subject = subject};
    g_strlcpy(reading.name, name, sizeof reading.name);
    for (int i = 0; i < FIELDS_MAX; i++)
        reading.value[i] = NAN;
    g_array_append_val(sample->readings, reading);
    return ARRAY_AT(Reading, sample->readings, sample->readings->len - 1);
}

bool reading_is_known(const Reading *reading)
{
    for (int i = 0; i < subjects[reading->subject].field_count; i++)
        if (!isnan(reading->value[i]))
            return true;
    return false;
}

void sample_total_parts(Sample *sample, SubjectId total, SubjectId part)
{
    double *sums = sample_values(sample, total);
    for (int i = 0; i < subjects[total].field_count; i++)
        sums[i] = NAN;
    bool is_first = true;
    ARRAY_EACH (const Reading, reading, sample->readings) {
        if (reading->subject != part || !reading->in_total)
            continue;
        for (int i = 0; i < subjects[total].field_count; i++)
            sums[i] = (is_first ? 0 : sums[i]) + reading->value[i];
        is_first = false;
    }
}

json_t *sample_to_json(const Sample *sample, const char *host)
{
    json_t *document = document_new("pmon-sample", 1);
    const double *load = sample_values(sample, SUBJECT_LOAD);
    json_object_update_new(
        document, json_pack("{so so s[ooo]}", "host", json_text(host), "time_s",
                            json_measure(sample->time_s), "load", json_measure(load[LOADAVG_1]),
                            json_measure(load[LOADAVG_5]), json_measure(load[LOADAVG_15])));
    for (SubjectId id = 0; id < SUBJECT_COUNT; id++) {
        bool is_part = id >= SUBJECT_FIRST_PART;
        json_object_set_new(document, is_part ? subjects[id].list_name : subjects[id].name,
                            is_part ? json_array() : json_object());
    }
    ARRAY_EACH (const Reading, reading, sample->readings) {
        const Subject *subject = &subjects[reading->subject];
        json_t *object = json_object_get(document, subject->name);
        if (subject->list_name) {
            object = json_pack("{so}", "name", json_text(reading->name));
            json_array_append_new(json_object_get(document, subject->list_name), object);
        }
        for (int i = 0; i < subject->field_count; i++)
            json_object_set_new(object, field_key(&subject->fields[i]).text,
                                json_measure(reading->value[i]));
    }
    return document;
}
