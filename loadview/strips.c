#include "loadview/strips.h"

#include "draw/axis.h"

#include <math.h>
#include <string.h>

static double cpu_of(const float *load)
{
    return load[LOAD_CPU_BUSY];
}

static double memory_of(const float *load)
{
    return load[LOAD_MEMORY_USED_BYTES];
}

static double paging_of(const float *load)
{
    return load[LOAD_MAJOR_FAULTS_PER_S];
}

static double network_of(const float *load)
{
    return 8.0 * (load[LOAD_RX_BYTES_PER_S] + load[LOAD_TX_BYTES_PER_S]);
}

static Short format_faults(double per_s)
{
    Short out = format_count(round(per_s));
    g_strlcat(out.text, isnan(per_s) ? "" : " faults/s", sizeof out.text);
    return out;
}

static const struct {
    const char *name;
    double (*of)(const float *load);
    Short (*format)(double value);
    double (*round_up)(double value);
    double least_scale; /* so that a trickle does not fill the strip */
    Colour colour;
} kinds[STRIP_COUNT] = {
    [STRIP_CPU] = {"CPU", cpu_of, format_percent, axis_round_up, 1, COLOUR_OTHER_LOAD},
    [STRIP_MEMORY] = {"memory", memory_of, format_bytes, axis_round_up_bytes, 32 << 20,
                      COLOUR_MEMORY},
    [STRIP_PAGING] = {"paging", paging_of, format_faults, axis_round_up, 100, COLOUR_PAGING},
    [STRIP_NETWORK] = {"network", network_of, format_bit_rate, axis_round_up, 1e6, COLOUR_NETWORK},
};

const char *strip_name(StripId strip)
{
    return kinds[strip].name;
}

static float *columns_of(const Strips *strips, int host, StripId strip)
{
    return strips->values + ((size_t)host * STRIP_COUNT + strip) * (size_t)strips->columns;
}

static bool is_culprit(const Scene *scene, int host, const ProcessRecord *process)
{
    ARRAY_EACH (const Finding, finding, scene->explanation->findings) {
        const Culprit *culprit = finding_culprit(scene->explanation, finding);
        if (culprit->host == host && culprit->name && culprit->uid == process->uid &&
            strcmp(culprit->name, process->name) == 0)
            return true;
    }
    return false;
}

static void split_cpu(Strips *strips, const Scene *scene, int index, const HostSample *sample)
{
    const Host *host = trace_host(scene->trace, index);
    double job = 0, trouble = 0,
           capacity_ns = (double)sample->load.span_ns * sample->load.value[LOAD_CPU_COUNT];
    for (guint i = 0; i < sample->process_count && capacity_ns > 0; i++) {
        const ProcessRecord *process = sample_process(host, sample, i);
        if (process_is_the_jobs(process))
            job += (double)process->cpu_ns / capacity_ns;
        else if (is_culprit(scene, index, process))
            trouble += (double)process->cpu_ns / capacity_ns;
    }
    size_t offset = (size_t)index * (size_t)strips->columns;
    scene_accumulate(scene, strips->job_cpu + offset, sample_start_ns(sample), sample->time_ns,
                     job / fmax(job + trouble, 1));
    scene_accumulate(scene, strips->trouble_cpu + offset, sample_start_ns(sample), sample->time_ns,
                     trouble / fmax(job + trouble, 1));
}

static void fill_strip(Strips *strips, const Scene *scene, int host, StripId strip)
{
    float *values = columns_of(strips, host, strip);
    g_autofree float *known = g_new0(float, strips->columns);
    ARRAY_EACH (const HostSample, sample, trace_host(scene->trace, host)->samples) {
        double value = kinds[strip].of(sample->load.value);
        if (isnan(value))
            continue;
        scene_accumulate(scene, values, sample_start_ns(sample), sample->time_ns, value);
        scene_accumulate(scene, known, sample_start_ns(sample), sample->time_ns, 1);
        if (strip == STRIP_CPU)
            split_cpu(strips, scene, host, sample);
    }
    for (int column = 0; column < strips->columns; column++) {
        values[column] = known[column] > 0.01F ? values[column] / known[column] : NAN;
        if (strip != STRIP_CPU && values[column] > strips->scale[strip])
            strips->scale[strip] = kinds[strip].round_up(values[column]);
    }
}

Strips *strips_new(const Scene *scene)
{
    size_t count = scene->trace->hosts->len * (size_t)scene_columns(scene);
    Strips *strips = g_new(Strips, 1);
    *strips = (Strips){scene_columns(scene),
                       g_new0(float, count *STRIP_COUNT),
                       g_new0(float, count),
                       g_new0(float, count),
                       {0}};
    for (StripId strip = 0; strip < STRIP_COUNT; strip++) {
        strips->scale[strip] = kinds[strip].least_scale;
        for (int host = 0; host < (int)scene->trace->hosts->len; host++)
            fill_strip(strips, scene, host, strip);
    }
    return strips;
}

void strips_free(Strips *strips)
{
    g_free(strips->values);
    g_free(strips->job_cpu);
    g_free(strips->trouble_cpu);
    g_free(strips);
}

double strips_value_at(const Strips *strips, const Scene *scene, int host, StripId strip,
                       int64_t time_ns)
{
    int centre = (int)(scene_x(scene, time_ns) - scene->plot.x), reach = strips->columns / 60,
        known = 0;
    double sum = 0;
    for (int column = MAX(centre - reach, 0); column <= MIN(centre + reach, strips->columns - 1);
         column++) {
        float value = columns_of(strips, host, strip)[column];
        sum += fmaxf(value, 0);
        known += !isnan(value);
    }
    return known ? sum / known : NAN;
}

void strips_draw(Canvas *canvas, const Strips *strips, const Scene *scene, int host, StripId strip,
                 Box box)
{
    int count = strips->columns;
    const float *values = columns_of(strips, host, strip);
    g_autofree float *heights = g_new(float, count);
    for (int column = 0; column < count; column++)
        heights[column] = (float)(values[column] / strips->scale[strip]);
    fill_box(canvas, box, 0, COLOUR_WELL);
    hatch_unknown_columns(canvas, box, values, count);
    if (strip != STRIP_CPU) {
        fill_columns(canvas, box, NULL, heights, count, kinds[strip].colour);
        return;
    }
    const float *job = strips->job_cpu + (size_t)host * (size_t)count,
                *trouble = strips->trouble_cpu + (size_t)host * (size_t)count;
    g_autofree float *named = g_new(float, count);
    for (int column = 0; column < count; column++)
        named[column] = job[column] + trouble[column];
    fill_columns(canvas, box, named, heights, count, kinds[strip].colour);
    fill_columns(canvas, box, NULL, job, count, COLOUR_JOB_LOAD);
    fill_columns(canvas, box, job, named, count, COLOUR_TROUBLE);
}

void strips_draw_legend(Canvas *canvas, const Strips *strips, const Scene *scene, Spot at)
{
    at.x += label_key(canvas, at, COLOUR_JOB_LOAD, "the job's CPU, to 100%");
    at.x += label_key(canvas, at, COLOUR_OTHER_LOAD, "other CPU use");
    for (StripId strip = STRIP_MEMORY; strip < STRIP_COUNT && scene->strip_height[strip] > 0;
         strip++) {
        g_autofree char *meaning = g_strdup_printf("%s, to %s", kinds[strip].name,
                                                   kinds[strip].format(strips->scale[strip]).text);
        at.x += label_key(canvas, at, kinds[strip].colour, meaning);
    }
    label_unknown_key(canvas, at);
}
