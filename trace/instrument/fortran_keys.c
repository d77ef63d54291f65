/* Fortran has no reserved words, and in fixed form no spaces: DO10I=1.5 is an assignment. */
#include "trace/instrument/fortran.h"

#include <stdlib.h>
#include <string.h>

#define NAME "[A-Z][\\w$]*"

static GRegex *compiled(const char *pattern)
{
    static GHashTable *known;
    known = known ? known : g_hash_table_new(g_str_hash, g_str_equal);
    if (!g_hash_table_contains(known, pattern))
        g_hash_table_insert(known, (void *)pattern, g_regex_new(pattern, G_REGEX_RAW, 0, NULL));
    return g_hash_table_lookup(known, pattern);
}

char *key_match(const char *key, const char *pattern)
{
    g_autoptr(GMatchInfo) match = NULL;
    GRegex *regex = compiled(pattern);
    return g_regex_match(regex, key, 0, &match)
               ? g_match_info_fetch(match, g_regex_get_capture_count(regex) > 0)
               : NULL;
}

bool key_is(const char *key, const char *pattern)
{
    return g_regex_match(compiled(pattern), key, 0, NULL);
}

/* The first of these letters outside any parentheses, or NULL. */
static const char *find_outside(const char *key, char wanted)
{
    for (int depth = 0; *key; key++) {
        depth += (*key == '(' || *key == '[') - (*key == ')' || *key == ']');
        if (*key == wanted && depth == 0)
            return key;
    }
    return NULL;
}

const char *key_after_name(const char *key)
{
    g_autofree char *name = key_match(key, "^" NAME ":(?!:)");
    return key + (name ? strlen(name) : 0);
}

int key_action(const char *key)
{
    const char *close = g_str_has_prefix(key, "IF(") ? find_outside(key + 2, ')') : NULL;
    return close && g_ascii_isalpha(close[1]) && !g_str_equal(close + 1, "THEN")
               ? (int)(close + 1 - key)
               : 0;
}

bool key_assigns(const char *key)
{
    const char *equals = find_outside(key, '=');
    return equals && !find_outside(equals, ',') && !key_action(key);
}

bool key_opens_loop(const char *key)
{
    return !key_assigns(key) && key_is(key, "^DO\\d*,?(?:$|(?:WHILE|CONCURRENT)\\(|" NAME "=)");
}

char *key_unit_name(const char *key, bool may_be_typed_function)
{
    if (key_assigns(key) || strstr(key, "::"))
        return NULL;
    g_autofree char *name =
        key_match(key, "^(?:PROGRAM|(?:RECURSIVE|NON_RECURSIVE|PURE|IMPURE|ELEMENTAL|MODULE)*(?:"
                       "SUBROUTINE|FUNCTION)|MODULEPROCEDURE)(" NAME ")");
    if (!name && may_be_typed_function)
        name = key_match(key, "^(?!CALL|IF\\()[A-Z0-9_*()=,+./-]*?FUNCTION(" NAME ")\\((?:" NAME
                              ",?)*\\)");
    return name ? g_ascii_strdown(name, -1) : NULL;
}

bool key_ends_unit(const char *key)
{
    return key_is(
        key, "^END(?:(?:PROGRAM|SUBROUTINE|FUNCTION|PROCEDURE|(?:SUB)?MODULE|BLOCKDATA)[\\w$]*)?$");
}

static void add_numbers(GArray *labels, const char *key, const char *pattern)
{
    g_autoptr(GMatchInfo) match = NULL;
    for (g_regex_match(compiled(pattern), key, 0, &match); g_match_info_matches(match);
         g_match_info_next(match, NULL)) {
        g_autofree char *digits = g_match_info_fetch(match, 1);
        g_array_append_vals(labels, &(int){(int)strtol(digits, NULL, 10)}, 1);
    }
}

GArray *key_other_targets(const char *key)
{
    GArray *labels = ARRAY_OF(int);
    g_autofree char *list =
        key_match(key, "^(?|GOTO[A-Z_]*,?\\(([\\d,]+)\\)|IF\\(.*\\)(\\d+,\\d+,\\d+)$)");
    if (list)
        add_numbers(labels, list, "(\\d{1,5})");
    else if (g_str_has_prefix(key, "CALL"))
        add_numbers(labels, key, "[(,][*&](\\d{1,5})(?=[,)])");
    else
        add_numbers(labels, key, "[(,](?:ERR|END|EOR)=(\\d{1,5})(?=[,)])");
    return labels;
}
