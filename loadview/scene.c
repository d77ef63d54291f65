#include "loadview/scene.h"

#include "common/text.h"

#include <math.h>

enum { TALLEST_PLOT = 1500, BAND_GAP = 9 };

static int compare_bands(const void *a, const void *b, void *trace)
{
    return text_compare_natural(trace_host(trace, ((const Band *)a)->host)->id,
                                trace_host(trace, ((const Band *)b)->host)->id);
}

static void band_clear(void *band)
{
    g_array_unref(((Band *)band)->tasks);
}

static void make_bands(Scene *scene)
{
    const Trace *trace = scene->trace;
    g_array_set_clear_func(scene->bands, band_clear);
    for (int host = 0; host < (int)trace->hosts->len; host++)
        g_array_append_vals(scene->bands, &(Band){.host = host, .tasks = ARRAY_OF(int)}, 1);
    for (int task = 0; task < (int)trace->tasks->len; task++)
        g_array_append_val(ARRAY_AT(Band, scene->bands, trace_task(trace, task)->host)->tasks,
                           task);
    g_array_sort_with_data(scene->bands, compare_bands, (void *)trace);
}

typedef struct {
    double task, cpu, other_strips, gap;
} Heights;

static double total_height(const Scene *scene, Heights heights)
{
    return scene->trace->tasks->len * heights.task +
           scene->bands->len *
               (heights.cpu + (STRIP_COUNT - 1) * heights.other_strips + heights.gap);
}

/* Detail gives way as a run grows: first the height of rows, then all strips but the CPU's. */
static Heights choose_heights(const Scene *scene, double least_height)
{
    static const Heights choices[] = {
        {19, 22, 12, BAND_GAP}, {13, 18, 11, BAND_GAP}, {12, 14, 0, 6}, {6, 10, 0, 4}};
    size_t i = 0;
    while (i + 1 < G_N_ELEMENTS(choices) &&
           total_height(scene, choices[i]) > (i == 0 ? 1.5 * least_height : TALLEST_PLOT))
        i++;
    Heights heights = choices[i];
    double natural = total_height(scene, heights);
    double scale =
        natural > TALLEST_PLOT ? TALLEST_PLOT / natural : fmin(fmax(least_height / natural, 1), 4);
    double *each[] = {&heights.task, &heights.cpu, &heights.other_strips, &heights.gap};
    for (size_t part = 0; part < G_N_ELEMENTS(each); part++)
        *each[part] = scale >= 1 ? floor(*each[part] * scale) : *each[part] * scale;
    return heights;
}

Scene *scene_new(const Explanation *explanation, int64_t from_ns, int64_t to_ns, Box plot,
                 double least_height)
{
    const Trace *trace = explanation->trace;
    Scene *scene = g_new(Scene, 1);
    *scene = (Scene){.trace = trace,
                     .explanation = explanation,
                     .from_ns = from_ns,
                     .to_ns = to_ns,
                     .plot = plot,
                     .bands = ARRAY_OF(Band),
                     .task_top = g_new0(double, trace->tasks->len),
                     .is_trouble = g_new0(bool, explanation_model(explanation)->culprits->len)};
    ARRAY_EACH (const Finding, finding, explanation->findings)
        scene->is_trouble[finding->culprit] = true;
    make_bands(scene);

    Heights heights = choose_heights(scene, least_height);
    scene->task_height = heights.task;
    for (StripId strip = 0; strip < STRIP_COUNT; strip++)
        scene->strip_height[strip] = strip == STRIP_CPU ? heights.cpu : heights.other_strips;
    double y = plot.y;
    ARRAY_EACH (Band, band, scene->bands) {
        band->top = y;
        ARRAY_EACH (const int, task, band->tasks) {
            scene->task_top[*task] = y;
            y += heights.task;
        }
        band->strips_top = y;
        band->bottom = y + heights.cpu + (STRIP_COUNT - 1) * heights.other_strips;
        y = band->bottom + heights.gap;
    }
    scene->plot.height = ceil(y - heights.gap / 2 - plot.y);
    return scene;
}

void scene_free(Scene *scene)
{
    g_array_unref(scene->bands);
    g_free(scene->task_top);
    g_free(scene->is_trouble);
    g_free(scene);
}

static double share_of_window(const Scene *scene, int64_t time_ns)
{
    return (double)(time_ns - scene->from_ns) / (double)(scene->to_ns - scene->from_ns);
}

double scene_x(const Scene *scene, int64_t time_ns)
{
    return scene->plot.x + scene->plot.width * share_of_window(scene, time_ns);
}

void scene_accumulate(const Scene *scene, float *columns, int64_t from_ns, int64_t to_ns,
                      double amount)
{
    double count = scene_columns(scene);
    double left = fmax(share_of_window(scene, from_ns), 0) * count,
           right = fmin(share_of_window(scene, to_ns), 1) * count;
    if (left >= right)
        return;
    for (int column = (int)left; column < right; column++)
        columns[column] += (float)(amount * (fmin(right, column + 1) - fmax(left, column)));
}

const Finding *scene_trouble_at(const Scene *scene, int host, int64_t time_ns)
{
    ARRAY_EACH (const Finding, finding, scene->explanation->findings)
        if (finding_culprit(scene->explanation, finding)->host == host &&
            finding->from_ns <= time_ns && time_ns <= finding->to_ns)
            return finding;
    return NULL;
}
