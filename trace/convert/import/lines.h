/* Reads a text file of any size line by line, however it was saved: with a byte order mark, as
 * UTF-16, or with CRLF or CR. */
#pragma once

#include "common/base.h"

enum { LONGEST_LINE_BYTES = 1 << 20 };

typedef struct Lines Lines;

Lines *lines_open(const char *path, GError **error);
void lines_close(Lines *lines);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Lines, lines_close)

/* Before the first line: the beginning of the text. */
const char *lines_peek(const Lines *lines);

/* It may be changed, and is valid until the next. NULL at the end, or with an error. */
char *lines_next(Lines *lines, GError **error);

/* Sets an error that names the file and the current line. Returns false. */
bool lines_fail(const Lines *lines, GError **error, const char *format, ...) G_GNUC_PRINTF(3, 4);
