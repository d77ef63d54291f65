/* Each parser, as something that takes any bytes. They work in the current directory. */
#pragma once

#include "trace/run/run.h"

typedef struct {
    const char *name;
    bool (*accepts)(const uint8_t *bytes, size_t size);
} FuzzTarget;

/* It ends with one that has no name. */
extern const FuzzTarget fuzz_targets[];

/* Call it before leaving the directory that the program was started in. */
const char *fuzz_source_tree(void);

/* GBytes that the target must accept. */
GPtrArray *fuzz_seeds(const char *target);

/* Writes the bytes to a file of that name, and returns the name. */
const char *fuzz_file(const char *name, const void *bytes, size_t size);

/* An OTF2 archive is one input: its files in this order, each ended by the separator. The anchor
 * is left out, since only libotf2 reads it, and making the seeds leaves one in place. */
#define FUZZ_ARCHIVE "archive"
#define FUZZ_ARCHIVE_SEPARATOR "\n<end of file>\n"
char *fuzz_archive_file(int index);

/* stored.c */
bool fuzz_streams(const uint8_t *bytes, size_t size);
bool fuzz_manifest(const uint8_t *bytes, size_t size);
bool fuzz_index_tracks(const uint8_t *bytes, size_t size);
bool fuzz_index_names(const uint8_t *bytes, size_t size);

/* Makes an empty run, and takes it through every analysis once it is finished. */
Run *fuzz_begin_run(void);
bool fuzz_analyse(void);
