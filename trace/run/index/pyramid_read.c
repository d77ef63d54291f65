#include "trace/run/index/pyramid.h"

typedef struct {
    Shelf *shelf;
    int64_t keys;
    const Query *query;
    PieceReader *read;
    void *data;
    GArray *pieces;
    uint64_t tiers_left; /* a damaged file could lead to one tier again and again */
} Descent;

static void read_chunk(Descent *descent, Extent extent, Form form)
{
    if (!extent.size || !(descent->query->forms & form))
        return;
    shelf_get_pieces(descent->shelf, extent, descent->keys, descent->pieces);
    ARRAY_EACH (const Piece, piece, descent->pieces)
        if (piece->to_ns >= descent->query->from_ns && piece->from_ns <= descent->query->to_ns)
            descent->read(descent->data, piece);
}

static void descend(Descent *descent, const Tier *tier, int64_t shift_above)
{
    const Query *query = descent->query;
    if (tier->from_ns > tier->to_ns || tier->to_ns < query->from_ns || tier->from_ns > query->to_ns)
        return;
    if (tier->bin_shift < 0 || tier->bin_shift >= shift_above || !descent->tiers_left) {
        descent->shelf->is_damaged = true;
        return;
    }
    descent->tiers_left--;
    read_chunk(descent, tier->exact, FORM_EXACT);
    bool is_cut = tier->from_ns < query->from_ns || tier->to_ns > query->to_ns;
    if (INT64_C(1) << tier->bin_shift <= query->bin_ns && !(is_cut && query->has_exact_edges)) {
        read_chunk(descent, tier->mix, FORM_MIX);
        read_chunk(descent, tier->groups, FORM_GROUP);
        return;
    }
    size_t size;
    g_autofree Tier *below = shelf_get(descent->shelf, tier->below, &size);
    for (size_t i = 0; i < size / sizeof(Tier); i++)
        descend(descent, &below[i], tier->bin_shift);
}

void pyramid_read(Shelf *shelf, const Tier *top, int64_t keys, const Query *query,
                  PieceReader *read, void *data)
{
    g_autoptr(GArray) pieces = g_array_new(FALSE, FALSE, sizeof(Piece));
    descend(&(Descent){shelf, keys, query, read, data, pieces, shelf->end / 8}, top,
            64 - TIER_BITS);
}
