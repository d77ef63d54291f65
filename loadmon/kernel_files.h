/* Reads files of /proc and /sys, below a root that may be a copy of them. */
#pragma once

#include "common/base.h"

typedef struct KernelFiles KernelFiles;

/* With the root "/", files stay open between reads, which is most of the saving. */
KernelFiles *kernel_files_new(const char *root);
void kernel_files_free(KernelFiles *files);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(KernelFiles, kernel_files_free)

bool kernel_files_are_live(const KernelFiles *files);

/* The path of `name` below the root. */
char *kernel_files_path(const KernelFiles *files, const char *name);

/* The text of DIRECTORY/NAME, valid until the next read; "" if it cannot be read. */
const char *kernel_files_read(KernelFiles *files, const char *directory, const char *name);

/* Closes everything, so that files that were missing are looked for again. */
void kernel_files_forget(KernelFiles *files);

/* The sorted names in a directory below the root. */
GPtrArray *kernel_files_list(const KernelFiles *files, const char *directory);
