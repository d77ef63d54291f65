#include "trace/convert/losses.h"

enum { MOST_KINDS = 32 };

void losses_add(json_t *losses, const char *what, uint64_t count)
{
    if (!count)
        return;
    what = json_object_get(losses, what) || json_object_size(losses) < MOST_KINDS
               ? what
               : "records of other kinds";
    json_t *known = json_object_get(losses, what);
    if (known)
        json_integer_set(known, json_integer_value(known) + (json_int_t)count);
    else
        json_object_set_new_nocheck(losses, what, json_integer((json_int_t)count));
}

char *losses_text(json_t *losses)
{
    g_autoptr(GString) text = g_string_new(NULL);
    const char *what;
    json_t *count;
    json_object_foreach (losses, what, count)
        g_string_append_printf(text, "%s %s (%lld)", text->len ? "," : "Not carried over:", what,
                               json_integer_value(count));
    return text->len ? g_strconcat(text->str, ".", NULL) : NULL;
}
