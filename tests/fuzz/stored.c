/* The targets for what a run holds. Checksums are mended, so that damage gets past them. */
#include "tests/fuzz/targets.h"

#include "analysis/atlas/charting.h"
#include "analysis/explain/wording.h"
#include "analysis/tally/report.h"
#include "common/files.h"

#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#define RUN "fuzzed.run"

bool fuzz_analyse(void)
{
    g_autoptr(Trace) trace = trace_load(RUN, NULL);
    if (!trace)
        return false;
    g_autoptr(Filter) filter = filter_new(trace, &(FilterOptions){0}, NULL);
    g_autoptr(Tally) tally = tally_new(trace, filter);
    json_decref(tally_to_json(tally, true));
    g_autoptr(Explanation) explanation = explain(trace);
    g_string_free(explanation_to_text(explanation, false), TRUE);
    g_autoptr(Atlas) atlas = atlas_make(explanation, NULL);
    return atlas && !trace->is_damaged;
}

Run *fuzz_begin_run(void)
{
    directory_remove(RUN);
    return run_create(RUN, (char *[]){"job", NULL}, NULL);
}

/* Streams one after another. A packed one takes all the rest. */
bool fuzz_streams(const uint8_t *bytes, size_t size)
{
    g_autoptr(Run) run = fuzz_begin_run();
    for (StreamHeader header; size >= sizeof header && run->streams->len < 16;) {
        memcpy(&header, bytes, sizeof header);
        size_t length = size - sizeof header;
        if (!(header.flags & STREAM_PACKED))
            length = MIN(length, header.record_bytes + header.board_bytes);
        length += sizeof header;
        header.checksum = stream_header_checksum(&header);
        g_autofree uint8_t *mended = g_memdup2(bytes, length);
        memcpy(mended, &header, sizeof header);
        RunStream stream = {.file = g_strdup_printf("streams/%u.events", run->streams->len),
                            .host = run_add_host(run, header.host[1] & 1 ? "n1" : "n2")};
        g_autofree char *path = g_build_filename(RUN, stream.file, NULL);
        fuzz_file(path, mended, length);
        g_array_append_val(run->streams, stream);
        bytes += length;
        size -= length;
    }
    return run_finish(run, NULL) && fuzz_analyse();
}

bool fuzz_manifest(const uint8_t *bytes, size_t size)
{
    g_autofree char *streams =
        g_build_filename(fuzz_source_tree(), "tests/fixtures/v1/mpi.run/streams", NULL);
    directory_remove(RUN);
    g_assert_true(mkdir(RUN, 0700) == 0 && symlink(streams, RUN "/streams") == 0);
    fuzz_file(RUN "/" RUN_MANIFEST, bytes, size);
    bool is_accepted = fuzz_analyse();
    unlink(RUN "/streams");
    return is_accepted;
}

static void count_piece(void *count, const Piece *piece)
{
    g_assert_true(piece->from_ns <= piece->to_ns);
    ++*(int *)count;
}

/* A tier, the four below it, and the chunk of pieces that each of them may name. */
bool fuzz_index_tracks(const uint8_t *bytes, size_t size)
{
    Tier tiers[1 + (1 << FAN_BITS)];
    if (size < sizeof tiers)
        return false;
    memcpy(tiers, bytes, sizeof tiers);
    Shelf shelf = {.fd = memfd_create("index", 0)};
    Extent pieces = shelf_put(&shelf, bytes + sizeof tiers, size - sizeof tiers);
    for (size_t i = 0; i < G_N_ELEMENTS(tiers); i++) {
        Extent *chunks[] = {&tiers[i].exact, &tiers[i].mix, &tiers[i].groups};
        for (size_t k = 0; k < G_N_ELEMENTS(chunks); k++)
            *chunks[k] = chunks[k]->size == 1 ? pieces : *chunks[k];
    }
    if (tiers->below.size == 1)
        tiers->below = shelf_put(&shelf, tiers + 1, sizeof tiers - sizeof *tiers);
    int count = 0;
    for (unsigned forms = 1; forms < 8; forms++)
        pyramid_read(&shelf, tiers, 8, &(Query){100, NS_PER_S, 1 << (3 * forms), forms, size % 2},
                     count_piece, &count);
    close(shelf.fd);
    return count > 0 && !shelf.is_damaged;
}

bool fuzz_index_names(const uint8_t *bytes, size_t size)
{
    g_autoptr(Atlas) atlas = atlas_new(RUN, -1);
    atlas->about = json_loadb((const char *)bytes, size, 0, NULL);
    return atlas->about && about_read(atlas);
}
