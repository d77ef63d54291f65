/* Writing files whole or not at all, and finding pmon's own. */
#pragma once

#include "common/base.h"

#include <stdio.h>

/* A file that takes its name only once it is complete. */
typedef struct {
    FILE *stream;
    char *path;
    char *temporary_path; /* NULL when writing straight to a device, a pipe or standard output */
} Output;

Output *output_open(const char *path, GError **error);
MUST_CHECK bool output_commit(Output *output, GError **error);

/* For a command that catches interruptions, and has nothing to keep after one. */
MUST_CHECK bool output_commit_unless_interrupted(Output *output, GError **error);

/* Removes the temporary file unless it was committed. */
void output_free(Output *output);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Output, output_free)

MUST_CHECK bool file_write(const char *path, const void *bytes, size_t size, GError **error);

/* Renames a damaged file, never over an earlier one, and logs that. */
bool file_set_aside(const char *path);

/* Whether the path ends in `extension`, such as ".png", in any case. */
bool file_has_extension(const char *path, const char *extension);

/* Removes a directory and all below it, following no link. */
void directory_remove(const char *path);

/* The directory of the running program. */
char *own_directory(void);

/* One of pmon's own files in lib/pmon, or NULL. It looks beside the program first, so that a build
 * tree or a moved installation works too. */
char *own_file_path(const char *name);

/* Where pmond keeps its sockets and load page. */
char *run_directory_path(const char *name);

/* Raises the soft limit on descriptors to the hard one. */
void allow_many_descriptors(void);
