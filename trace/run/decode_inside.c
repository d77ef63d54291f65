/* What was recorded of a task's computation: counts, totals, samples and its meter. */
#include "trace/run/decoder.h"

#include <stdlib.h>

static void decode_meter(Decoder *decoder, const MeterRecord *now)
{
    const MeterRecord *before = &decoder->meter;
    Task *task = &decoder->task;
    if (task->meter && now->running_ns > before->running_ns &&
        now->enabled_ns > before->enabled_ns) {
        double scale = (double)(now->enabled_ns - before->enabled_ns) /
                       (double)(now->running_ns - before->running_ns);
        uint32_t event = decoder_last(decoder);
        while (event > decoder->metered + 1 &&
               task_event(task, event)->time_ns == task_event(task, event - 1)->time_ns)
            event--;
        MeterReading *reading = LIST_ADD(MeterReading, task->readings);
        *reading = (MeterReading){.event = event};
        for (int i = 0; i < METER_VALUES; i++)
            reading->values[i] = now->values[i] > before->values[i]
                                     ? scale * (double)(now->values[i] - before->values[i])
                                     : 0;
        task->is_multiplexed |= scale > 1.01;
    }
    task->meter = now->head.subject == METER_HARDWARE ? METER_HARDWARE : METER_SOFTWARE;
    decoder->metered = decoder_last(decoder);
    decoder->meter = *now;
}

static int32_t site_of(Decoder *decoder, const Record *record)
{
    return (int32_t)decoder_place(decoder, decoder->sites, record->head.subject)->place - 1;
}

static int64_t sample_time_ns(int64_t time_ns, const SampleRecord *record)
{
    return record->head.words < sizeof *record / RECORD_WORD
               ? time_ns
               : time_ns + CLAMP(record->offset_ns, -(TIME_LIMIT_NS >> 8), TIME_LIMIT_NS >> 8);
}

static int compare_samples(const void *a, const void *b)
{
    return COMPARE(((const CodeSample *)a)->time_ns, ((const CodeSample *)b)->time_ns);
}

void decode_sort_samples(Task *task)
{
    if (task->samples->len)
        qsort(task->samples->data, task->samples->len, sizeof(CodeSample), compare_samples);
}

void decode_inside(Decoder *decoder, int64_t time_ns, const Record *record)
{
    Task *task = &decoder->task;
    uint64_t amount = record->head.words > 1 ? MIN(record->amount.bytes, UINT64_C(1) << 50) : 0;
    switch (record->head.type) {
    case RECORD_COUNT:
        *LIST_ADD(Untimed, task->untimed) =
            (Untimed){decoder_last(decoder) + 1, site_of(decoder, record), amount};
        break;
    case RECORD_SAMPLE:
        *LIST_ADD(CodeSample, task->samples) = (CodeSample){
            sample_time_ns(time_ns, &record->sample), (int64_t)amount, site_of(decoder, record)};
        break;
    case RECORD_TOTAL:
        g_array_append_vals(
            task->totals,
            &(CountedCalls){site_of(decoder, record), amount,
                            MIN(record->total.bytes, UINT64_C(1) << 56),
                            CLAMP(record->total.inclusive_ns, 0, TIME_LIMIT_NS >> 8),
                            CLAMP(record->total.exclusive_ns, 0, TIME_LIMIT_NS >> 8)},
            1);
        break;
    case RECORD_VOLUME:
        g_array_append_vals(task->volumes, &record->volume, 1);
        break;
    case RECORD_RESUMED:
        decoder_frame(decoder)->calls = 0;
        break;
    case RECORD_COSTS:
        task->timed_cost_ns = record->costs.timed_ps / 1000.0;
        task->counted_cost_ns = record->costs.counted_ps / 1000.0;
        break;
    case RECORD_METER:
        decode_meter(decoder, &record->meter);
        break;
    case RECORD_UNAVAILABLE:
        task->unavailable |=
            record->head.subject < UNAVAILABLE_COUNT ? 1U << record->head.subject : 0;
        break;
    default:
        task->has_memory = true;
    }
}
