#include "common/text.h"

#include <stdlib.h>
#include <string.h>

GStrv text_words(const char *line)
{
    GPtrArray *words = g_ptr_array_new();
    g_autoptr(GString) word = g_string_new(NULL);
    bool gap = false;
    for (const char *at = line; *at && *at != '#'; at = g_utf8_next_char(at)) {
        gunichar letter = g_utf8_get_char(at);
        if (g_unichar_isspace(letter) || letter == 0x200b || letter == 0xfeff) {
            gap = true;
            continue;
        }
        if (gap && word->len && letter != '=' && word->str[word->len - 1] != '=') {
            g_ptr_array_add(words, g_strdup(word->str));
            g_string_truncate(word, 0);
        }
        gap = false;
        g_string_append_unichar(word, letter);
    }
    if (word->len)
        g_ptr_array_add(words, g_strdup(word->str));
    g_ptr_array_add(words, NULL);
    return (GStrv)g_ptr_array_free(words, FALSE);
}

static bool reorders_text(gunichar letter)
{
    return (letter >= 0x2028 && letter <= 0x202e) || (letter >= 0x2066 && letter <= 0x2069);
}

char *text_printable(const char *text)
{
    g_autofree char *valid = g_utf8_make_valid(text, -1);
    GString *out = g_string_new(NULL);
    for (const char *at = valid; *at; at = g_utf8_next_char(at)) {
        gunichar letter = g_utf8_get_char(at);
        if (letter == '\n')
            g_string_append(out, "\\n");
        else if (g_unichar_iscntrl(letter))
            g_string_append_printf(out, "\\x%02x", letter);
        else if (reorders_text(letter) || letter == 0xfffe || letter == 0xffff)
            g_string_append_printf(out, "\\u%04x", letter);
        else
            g_string_append_unichar(out, letter);
    }
    return g_string_free(out, FALSE);
}

int text_compare_natural(const char *a, const char *b)
{
    return strverscmp(a, b);
}

static int compare_names(const void *a, const void *b)
{
    return text_compare_natural(*(char *const *)a, *(char *const *)b);
}

void text_sort_natural(char **names, size_t count)
{
    if (count)
        qsort(names, count, sizeof *names, compare_names);
}

static int letter_columns(const char *at)
{
    gunichar letter = g_utf8_get_char(at);
    return g_unichar_iszerowidth(letter) ? 0 : 1 + g_unichar_iswide(letter);
}

int text_columns(const char *text)
{
    int columns = 0;
    for (const char *at = text; *at; at = g_utf8_next_char(at))
        columns += letter_columns(at);
    return columns;
}

char *text_cut(const char *text, int width, bool keeps_end)
{
    int columns = text_columns(text);
    if (columns <= width)
        return g_strdup(text);
    const char *start = text, *end = text + strlen(text);
    while (start < end && columns >= width) {
        if (keeps_end) {
            columns -= letter_columns(start);
            start = g_utf8_next_char(start);
        } else {
            end = g_utf8_prev_char(end);
            columns -= letter_columns(end);
        }
    }
    return g_strdup_printf(keeps_end ? "…%.*s" : "%.*s…", (int)(end - start), start);
}

void text_append_wrapped(GString *out, const char *text, int indent, int width)
{
    g_auto(GStrv) words = g_strsplit(text, " ", -1);
    int column = indent;
    for (char **word = words; *word; word++) {
        int columns = text_columns(*word);
        /* A short word is often a unit, which belongs with its number. */
        if (word != words && columns > 2 && column + 1 + columns > width) {
            g_string_append_printf(out, "\n%*s", indent, "");
            column = indent;
        } else if (word != words) {
            g_string_append_c(out, ' ');
            column++;
        }
        g_string_append(out, *word);
        column += columns;
    }
    g_string_append_c(out, '\n');
}

char *text_for_csv(const char *text)
{
    g_autofree char *printable = text_printable(text);
    GString *cell = g_string_new(printable);
    if (cell->len && strchr("=+-@", cell->str[0]))
        g_string_prepend_c(cell, '\'');
    if (g_string_replace(cell, "\"", "\"\"", 0) || strchr(cell->str, ','))
        g_string_append_c(g_string_prepend_c(cell, '"'), '"');
    return g_string_free(cell, FALSE);
}
