#include "loadview/charts/regions.h"

#include "loadview/panels/states.h"

static int compare_longest_first(const void *a, const void *b)
{
    return COMPARE(((const Region *)b)->total.own_ns, ((const Region *)a)->total.own_ns);
}

/* Shades of their state's colour. */
static void give_colours(GArray *regions)
{
    int seen[STATE_COUNT] = {0};
    for (guint i = 0; i < regions->len; i++) {
        static const double lighter[] = {0, 0.45, -0.4, 0.72, -0.65, 0.22};
        Region *region = ARRAY_AT(Region, regions, i);
        double shade = lighter[seen[region->state]++ % (int)G_N_ELEMENTS(lighter)];
        Colour base = state_solid_colour(region->state);
        region->colour = i >= COLOURED_REGIONS ? COLOUR_RULE
                         : shade < 0           ? colour_mix(base, COLOUR_INK, -shade)
                                               : colour_mix(base, COLOUR_PAPER, shade);
    }
}

static const char *name_of(const RunIndex *index, uint64_t place)
{
    return place ? index_site(index, (int32_t)place - 1)->name : "";
}

GArray *regions_rank(const Totals *totals, int *rank_of)
{
    const Selection *selection = totals->selection;
    GArray *regions = ARRAY_OF(Region);
    g_autoptr(GHashTable) by_name = g_hash_table_new(g_str_hash, g_str_equal);
    ARRAY_EACH (const SiteTotal, part, totals->all.sites.rows) {
        const char *name = name_of(selection->index, part->key);
        if (!selection->has_place[part->key] || (part->own_ns < 0.5 && part->count <= 0))
            continue;
        guint known = GPOINTER_TO_UINT(g_hash_table_lookup(by_name, name));
        if (!known) {
            Region region = {name, index_state(selection->index, (int32_t)part->key - 1),
                             .is_outside = !part->key};
            known = g_array_append_val(regions, region)->len;
            g_hash_table_insert(by_name, (void *)name, GUINT_TO_POINTER(known));
        }
        site_total_add(&ARRAY_AT(Region, regions, known - 1)->total, part);
    }
    g_array_sort(regions, compare_longest_first);
    give_colours(regions);
    for (guint i = 0; i < regions->len; i++) {
        Region *region = ARRAY_AT(Region, regions, i);
        g_hash_table_insert(by_name, (void *)region->name, GUINT_TO_POINTER(i + 1));
        region->name = region->is_outside ? "outside any call or region" : region->name;
    }
    for (guint place = 0; rank_of && place <= selection->index->sites->len; place++)
        rank_of[place] =
            GPOINTER_TO_INT(g_hash_table_lookup(by_name, name_of(selection->index, place))) - 1;
    return regions;
}
