#include "tests/support/unit.h"
#include "trace/run/index/pyramid.h"

#include <sys/mman.h>
#include <unistd.h>

enum { KEYS = 5, RARE = 4, COUNT = 300000 };

typedef struct {
    Shelf shelf;
    GArray *pieces;
    Tier top;
    int64_t end_ns;
} Sample;

/* Bursts and lulls of short pieces, with a few long ones over them. */
static void sample_fill(Sample *sample, guint32 seed)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(seed);
    *sample = (Sample){{.fd = memfd_create("index", 0)}, .pieces = ARRAY_OF(Piece)};
    for (int i = 0; i < COUNT; i++) {
        int pace = i / 20000 % 3 ? 200 : 50000;
        sample->end_ns += g_rand_int_range(random, 0, pace);
        bool is_rare = i % 70000 == 69999;
        Piece piece = piece_of(
            MAX(sample->end_ns - (is_rare ? 30000000 : g_rand_int_range(random, 0, pace)), 0),
            sample->end_ns, is_rare ? RARE : g_rand_int_range(random, 0, RARE));
        piece.bytes = g_rand_int_range(random, 0, 3000);
        piece.peer = -1;
        g_array_append_val(sample->pieces, piece);
    }
    Pyramid *pyramid = pyramid_begin(&sample->shelf, sample->end_ns, FORM_MIX | FORM_GROUP);
    ARRAY_EACH (const Piece, piece, sample->pieces)
        pyramid_add(pyramid, piece);
    sample->top = pyramid_finish(pyramid);
}

static void sample_clear(Sample *sample)
{
    fd_close(&sample->shelf.fd);
    g_array_unref(sample->pieces);
}

typedef struct {
    Query query;
    double amounts[KEYS];
    int64_t counts[KEYS], bytes, octaves[64], pieces, exact_rare;
} Sums;

static void add(void *data, const Piece *piece)
{
    Sums *sums = data;
    if (piece->to_ns < sums->query.from_ns || piece->from_ns > sums->query.to_ns)
        return;
    sums->amounts[piece->key] +=
        (double)piece->amount * piece_share(piece, sums->query.from_ns, sums->query.to_ns);
    sums->counts[piece->key] += piece->count;
    sums->bytes += piece->bytes;
    sums->octaves[octave_of_mean(piece->amount, piece->count)] += piece->count;
    sums->pieces++;
    sums->exact_rare += piece->key == RARE && piece->form == FORM_EXACT;
}

static Sums read_back(Sample *sample, Query query)
{
    Sums sums = {.query = query};
    pyramid_read(&sample->shelf, &sample->top, KEYS, &query, add, &sums);
    return sums;
}

TEST(any_window_has_the_sums_of_its_pieces_at_any_resolution)
{
    Sample sample;
    sample_fill(&sample, 1);
    g_autoptr(GRand) random = g_rand_new_with_seed(2);
    for (int round = 0; round < 24; round++) {
        int64_t from_ns = (int64_t)g_rand_double_range(random, 0, (double)sample.end_ns),
                length_ns = sample.end_ns >> round;
        Sums truth = {
            .query = {from_ns, from_ns + length_ns, length_ns / (round % 2 ? 1 : 1000), 0, true}};
        ARRAY_EACH (const Piece, piece, sample.pieces)
            add(&truth, piece);
        truth.query.forms = FORM_EXACT | FORM_MIX;
        Sums mix = read_back(&sample, truth.query);
        truth.query.forms = FORM_EXACT | FORM_GROUP;
        Sums groups = read_back(&sample, truth.query);
        for (int key = 0; key < KEYS; key++) {
            assert_near(mix.amounts[key], truth.amounts[key], 0.01);
            assert_near(groups.amounts[key], truth.amounts[key], 0.01);
        }
        assert_memory_equal(groups.counts, truth.counts, sizeof truth.counts);
        assert_memory_equal(groups.octaves, truth.octaves, sizeof truth.octaves);
        assert_int_equal(groups.bytes, truth.bytes);
    }
    assert_false(sample.shelf.is_damaged);
    sample_clear(&sample);
}

TEST(what_is_read_follows_the_pixels_and_a_rare_long_piece_stays_exact)
{
    Sample sample;
    sample_fill(&sample, 3);
    for (int zoom = 0; zoom < 20; zoom += 2) {
        int64_t length_ns = sample.end_ns >> zoom;
        Sums sums = read_back(&sample, (Query){sample.end_ns - length_ns, sample.end_ns,
                                               length_ns / 256, FORM_EXACT | FORM_MIX, false});
        assert_in_range(sums.pieces, 1, 5 * 4096);
        assert_true(zoom || sums.exact_rare == COUNT / 70000);
    }
    sample_clear(&sample);
}

TEST(any_damaged_byte_is_noticed_or_harmless)
{
    Sample sample;
    sample_fill(&sample, 4);
    Query all = {0, sample.end_ns, 0, FORM_EXACT, false};
    Sums before = read_back(&sample, all);
    assert_int_equal(before.pieces, COUNT);
    for (off_t at = 7; at < (off_t)sample.shelf.end; at += (off_t)sample.shelf.end / 9) {
        uint8_t byte;
        assert_int_equal(pread(sample.shelf.fd, &byte, 1, at), 1);
        assert_int_equal(pwrite(sample.shelf.fd, &(uint8_t){byte ^ 0x10}, 1, at), 1);
        Sums after = read_back(&sample, all);
        assert_true(atomic_exchange(&sample.shelf.is_damaged, false) ||
                    after.bytes == before.bytes);
        assert_int_equal(pwrite(sample.shelf.fd, &byte, 1, at), 1);
    }
    sample_clear(&sample);
}

TEST(a_chunk_cannot_claim_more_pieces_than_its_size_bears_out)
{
    Shelf shelf = {.fd = memfd_create("index", 0)};
    g_autoptr(GArray) pieces = ARRAY_OF(Piece);
    for (int i = 0; i < COUNT; i++)
        g_array_append_vals(pieces, &(Piece){i, i + 1, .count = 1}, 1);
    shelf_get_pieces(&shelf, shelf_put_pieces(&shelf, pieces), KEYS, pieces);
    assert_int_equal(pieces->len, COUNT);
    assert_int_equal(ARRAY_AT(Piece, pieces, COUNT - 1)->to_ns, COUNT);
    assert_false(shelf.is_damaged);

    const uint8_t a_million[] = {0x80, 0x80, 0x80, 0x01};
    shelf_get_pieces(&shelf, shelf_put(&shelf, a_million, sizeof a_million), KEYS, pieces);
    assert_int_equal(pieces->len, 0);
    assert_true(shelf.is_damaged);
    close(shelf.fd);
}

RUN_TESTS(T(any_window_has_the_sums_of_its_pieces_at_any_resolution),
          T(what_is_read_follows_the_pixels_and_a_rare_long_piece_stays_exact),
          T(any_damaged_byte_is_noticed_or_harmless),
          T(a_chunk_cannot_claim_more_pieces_than_its_size_bears_out))
