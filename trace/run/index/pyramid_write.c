#include "trace/run/index/digest.h"
#include "trace/run/index/pyramid.h"

enum { LEAF_PIECES = 4096, MAX_DEPTH = 64 / FAN_BITS };

static const Form digest_forms[] = {FORM_MIX, FORM_GROUP};

/* A tier that is still being filled. All but the lowest have been split. */
typedef struct {
    int64_t start_ns;
    Tier tier;
    GArray *exact;
    Digest digests[G_N_ELEMENTS(digest_forms)];
    Tier below[1 << FAN_BITS];
    size_t below_count;
    bool is_split;
} OpenTier;

struct Pyramid {
    Shelf *shelf;
    unsigned forms;
    OpenTier open[MAX_DEPTH];
    int depth; /* of the lowest */
    GArray *scratch;
};

static int64_t width_of(int64_t bin_shift)
{
    return INT64_C(1) << (bin_shift + TIER_BITS);
}

static GArray *pieces_new(void)
{
    return g_array_new(FALSE, FALSE, sizeof(Piece));
}

static void open_tier(Pyramid *pyramid, int depth, int64_t start_ns, int64_t bin_shift)
{
    OpenTier *open = &pyramid->open[depth];
    GArray *exact = open->exact ? g_array_set_size(open->exact, 0) : pieces_new();
    *open = (OpenTier){start_ns, {INT64_MAX, INT64_MIN, .bin_shift = bin_shift}, .exact = exact};
    pyramid->depth = depth;
}

static void open_below(Pyramid *pyramid, int64_t time_ns)
{
    const OpenTier *above = &pyramid->open[pyramid->depth];
    int64_t shift = above->tier.bin_shift - FAN_BITS;
    open_tier(pyramid, pyramid->depth + 1, MAX(time_ns, above->start_ns) & -width_of(shift), shift);
}

Pyramid *pyramid_begin(Shelf *shelf, int64_t end_ns, unsigned forms)
{
    Pyramid *pyramid = g_new(Pyramid, 1);
    *pyramid = (Pyramid){shelf, forms, .scratch = pieces_new()};
    open_tier(pyramid, 0, 0, MAX(octave_of(end_ns) - TIER_BITS, 0));
    return pyramid;
}

static void pass_up(Pyramid *pyramid, size_t form, const GArray *pieces)
{
    if (pyramid->depth && pyramid->forms & digest_forms[form])
        ARRAY_EACH (const Piece, piece, pieces)
            digest_add(&pyramid->open[pyramid->depth - 1].digests[form], piece);
}

static void widen(Tier *tier, int64_t from_ns, int64_t to_ns)
{
    tier->from_ns = MIN(tier->from_ns, from_ns);
    tier->to_ns = MAX(tier->to_ns, to_ns);
}

static Tier close_tier(Pyramid *pyramid)
{
    OpenTier *open = &pyramid->open[pyramid->depth];
    Tier *tier = &open->tier;
    ARRAY_EACH (const Piece, piece, open->exact)
        widen(tier, piece->from_ns, piece->to_ns);
    tier->exact = shelf_put_pieces(pyramid->shelf, open->exact);
    tier->below = shelf_put(pyramid->shelf, open->below, open->below_count * sizeof(Tier));
    for (size_t form = 0; form < G_N_ELEMENTS(digest_forms); form++) {
        pass_up(pyramid, form, open->exact);
        if (!open->is_split)
            continue;
        digest_list(&open->digests[form], g_array_set_size(pyramid->scratch, 0));
        digest_clear(&open->digests[form]);
        *(digest_forms[form] == FORM_MIX ? &tier->mix : &tier->groups) =
            shelf_put_pieces(pyramid->shelf, pyramid->scratch);
        pass_up(pyramid, form, pyramid->scratch);
    }
    if (pyramid->depth-- && tier->from_ns <= tier->to_ns) {
        OpenTier *above = open - 1;
        above->below[above->below_count++] = *tier;
        widen(&above->tier, tier->from_ns, tier->to_ns);
    }
    return *tier;
}

static void split(Pyramid *pyramid)
{
    OpenTier *open = &pyramid->open[pyramid->depth];
    g_autoptr(GArray) pieces = open->exact;
    open->exact = pieces_new();
    open->is_split = true;
    for (size_t form = 0; form < G_N_ELEMENTS(digest_forms); form++)
        open->digests[form] = digest_new(digest_forms[form], (int)open->tier.bin_shift);
    open_below(pyramid, open->start_ns);
    ARRAY_EACH (const Piece, piece, pieces)
        pyramid_add(pyramid, piece);
}

static bool is_past(const Pyramid *pyramid, int64_t time_ns)
{
    const OpenTier *open = &pyramid->open[pyramid->depth];
    return pyramid->depth && time_ns - open->start_ns >= width_of(open->tier.bin_shift);
}

void pyramid_add(Pyramid *pyramid, const Piece *piece)
{
    int64_t end_ns = MIN(piece->to_ns, width_of(pyramid->open[0].tier.bin_shift) - 1);
    if (is_past(pyramid, end_ns)) {
        while (is_past(pyramid, end_ns))
            close_tier(pyramid);
        open_below(pyramid, end_ns);
    }
    int depth = pyramid->depth;
    while (depth && piece_length_ns(piece) >> pyramid->open[depth - 1].tier.bin_shift)
        depth--;
    OpenTier *open = &pyramid->open[depth];
    g_array_append_vals(open->exact, piece, 1);
    if (depth == pyramid->depth && open->exact->len > LEAF_PIECES &&
        open->tier.bin_shift >= FAN_BITS)
        split(pyramid);
}

Tier pyramid_finish(Pyramid *pyramid)
{
    while (pyramid->depth)
        close_tier(pyramid);
    Tier top = close_tier(pyramid);
    for (int depth = 0; depth < MAX_DEPTH && pyramid->open[depth].exact; depth++)
        g_array_unref(pyramid->open[depth].exact);
    g_array_unref(pyramid->scratch);
    g_free(pyramid);
    return top;
}
