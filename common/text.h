/* Text that people type, and text that must be shown to them safely. */
#pragma once

#include "common/base.h"

/* Splits a line at white space, up to a '#' comment. "a = b" is the one word "a=b". */
GStrv text_words(const char *line);

/* A copy that is valid UTF-8 and has control characters spelled as escapes. */
char *text_printable(const char *text);

/* A printable cell, which a spreadsheet will not run as a formula. */
char *text_for_csv(const char *text);

/* Orders names as people do: n2 before n10. */
int text_compare_natural(const char *a, const char *b);
void text_sort_natural(char **names, size_t count);

/* Columns that printable text takes on a terminal. */
int text_columns(const char *text);

/* A copy of at most so many columns, with an ellipsis for what it loses at the end or the start. */
char *text_cut(const char *text, int width, bool keeps_end);

/* Appends `text` broken into lines that end by column `width`, each but the first after `indent`
 * spaces. */
void text_append_wrapped(GString *out, const char *text, int indent, int width);

/* "s" unless the count is one. */
static inline const char *plural(uint64_t count)
{
    return count == 1 ? "" : "s";
}
