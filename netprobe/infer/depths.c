#include "netprobe/infer/depths.h"

#include "common/quantile.h"

enum { LEAST_ROUNDS = 8, MOST_ROUNDS = 48, WANTED_PINGS = 20000 };

/* A round trip crosses a link twice, and the quickest switches take about 300 ns. */
static const double least_gap_ns = 400, least_gap_in_errors = 6;

typedef struct {
    double ns, error_ns; /* NaN if it is not known */
} Depth;

/* Both tables have a row and a column for each group. */
typedef struct {
    guint count;
    GArray **samples; /* double; in the lower triangle */
    Depth *depths;
} Table;

static void table_clear(Table *table)
{
    for (guint i = 0; i < table->count * table->count; i++)
        g_array_unref(table->samples[i]);
    g_free(table->samples);
    g_free(table->depths);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Table, table_clear)

/* Other hosts speak for a group each time, so that no host's quirk counts for much. */
static void sample_once(Worker *worker, int root, const GPtrArray *groups, Table *table)
{
    guint count = groups->len;
    g_autofree int *firsts = g_new(int, count), *peers = g_new(int, count);
    g_autofree double *to_first_ns = g_new(double, count), *between_ns = g_new(double, count);
    for (guint i = 0; i < count; i++) {
        tree_shuffle(worker->tree, groups->pdata[i]);
        firsts[i] = *ARRAY_AT(int, (GArray *)groups->pdata[i], 0);
    }
    worker_ping(worker, root, firsts, (int)count, to_first_ns);
    for (guint row = 0; row < count; row++) {
        const GArray *group = groups->pdata[row];
        guint columns = row + (group->len > 1);
        double to_second_ns = NAN;
        memcpy(peers, firsts, row * sizeof *peers);
        if (group->len > 1) {
            peers[row] = *ARRAY_AT(int, group, 1);
            worker_ping(worker, root, &peers[row], 1, &to_second_ns);
        }
        worker_ping(worker, firsts[row], peers, (int)columns, between_ns);
        for (guint column = 0; column < columns; column++) {
            double to_other_ns = column == row ? to_second_ns : to_first_ns[column];
            double shared_ns = (to_first_ns[row] + to_other_ns - between_ns[column]) / 2;
            if (!isnan(shared_ns))
                g_array_append_val(table->samples[row * count + column], shared_ns);
        }
    }
}

/* The median, and its standard error as the quartiles suggest it. */
static Depth depth_of(GArray *samples)
{
    if (samples->len < LEAST_ROUNDS / 2)
        return (Depth){NAN, NAN};
    return (Depth){quantile_of(samples, 0.5),
                   0.93 * (quantile_of(samples, 0.75) - quantile_of(samples, 0.25)) /
                       sqrt(samples->len)};
}

/* No error counts as less than the usual one, since few samples can agree by chance. */
static bool sum_up(Table *table)
{
    g_autoptr(GArray) errors = ARRAY_OF(double);
    for (guint row = 0; row < table->count; row++) {
        for (guint column = 0; column <= row; column++) {
            Depth depth = depth_of(table->samples[row * table->count + column]);
            table->depths[row * table->count + column] = depth;
            table->depths[column * table->count + row] = depth;
            if (!isnan(depth.ns))
                g_array_append_val(errors, depth.error_ns);
            else if (column < row)
                return false;
        }
    }
    double usual_ns = quantile_of(errors, 0.5);
    for (guint i = 0; i < table->count * table->count; i++)
        table->depths[i].error_ns = fmax(table->depths[i].error_ns, usual_ns);
    return true;
}

static bool lies_deeper(Depth inner, Depth outer)
{
    return inner.ns - outer.ns >
           fmax(least_gap_ns, least_gap_in_errors * fmax(inner.error_ns, outer.error_ns));
}

/* Joins the two clusters that share most, again and again. A cluster's own depth is on the
 * diagonal. */
static GPtrArray *cluster(Table *table)
{
    guint count = table->count;
    Depth *depths = table->depths;
    GPtrArray *links = g_ptr_array_new_with_free_func((GDestroyNotify)g_array_unref);
    g_autoptr(GPtrArray) members = g_ptr_array_new_with_free_func((GDestroyNotify)g_array_unref);
    for (int i = 0; i < (int)count; i++)
        g_ptr_array_add(members, g_array_append_val(ARRAY_OF(int), i));
    GArray **of = (GArray **)members->pdata;
    for (guint joins = 1; joins < count; joins++) {
        guint a = 0, b = 0;
        for (guint row = 0; row < count; row++)
            for (guint column = 0; column < row && of[row]->len; column++)
                if (of[column]->len &&
                    (a == b || depths[row * count + column].ns > depths[a * count + b].ns)) {
                    a = row;
                    b = column;
                }
        Depth joint = depths[a * count + b];
        for (int side = 0; side < 2; side++)
            if (lies_deeper(depths[side ? b * count + b : a * count + a], joint))
                g_ptr_array_add(links, g_array_copy(of[side ? b : a]));
        double share = (double)of[b]->len / (of[a]->len + of[b]->len);
        for (guint other = 0; other < count; other++) {
            Depth kept = depths[a * count + other], added = depths[b * count + other];
            depths[a * count + other] = depths[other * count + a] =
                (Depth){kept.ns + share * (added.ns - kept.ns),
                        kept.error_ns + share * (added.error_ns - kept.error_ns)};
        }
        depths[a * count + a] = joint;
        g_array_append_vals(of[a], of[b]->data, of[b]->len);
        g_array_set_size(of[b], 0);
    }
    return links;
}

GPtrArray *depths_find_links(Worker *worker, int root, const GPtrArray *groups)
{
    guint count = groups->len, cells = count * count;
    g_auto(Table) table = {count, g_new(GArray *, cells), g_new0(Depth, cells)};
    for (guint i = 0; i < cells; i++)
        table.samples[i] = ARRAY_OF(double);
    for (guint round = 0; round < CLAMP(2 * WANTED_PINGS / cells, LEAST_ROUNDS, MOST_ROUNDS);
         round++)
        sample_once(worker, root, groups, &table);
    return sum_up(&table) ? cluster(&table) : NULL;
}
