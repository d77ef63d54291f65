/* What nearly every file needs: errors, array loops and clocks. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

#define MUST_CHECK __attribute__((warn_unused_result))

/* Loops with `item` pointing at each element of a GArray, which must not grow meanwhile. */
#define ARRAY_EACH(Type, item, array)                                                              \
    for (Type *item = (Type *)(void *)(array)->data;                                               \
         item && item < (Type *)(void *)(array)->data + (array)->len; item++)

/* Loops with `item` as each element of a GPtrArray that holds no NULL. */
#define POINTERS_EACH(Type, item, array)                                                           \
    for (Type **item##_at = (Type **)(array)->pdata, *item;                                        \
         item##_at && item##_at < (Type **)(array)->pdata + (array)->len && (item = *item##_at);   \
         item##_at++)

#define ARRAY_AT(Type, array, index) (&g_array_index(array, Type, index))
#define ARRAY_OF(Type) g_array_new(FALSE, TRUE, sizeof(Type))

/* One that calls `clear` on each element that it drops. */
#define ARRAY_OWNING(Type, clear) array_owning(sizeof(Type), clear)
GArray *array_owning(guint element_size, GDestroyNotify clear);

#define NS_PER_S INT64_C(1000000000)
#define NS_PER_MS INT64_C(1000000)

/* In a function that takes `format, ...` as printf does: the text, newly allocated. */
#define FORMATTED(format)                                                                          \
    __extension__({                                                                                \
        va_list arguments;                                                                         \
        va_start(arguments, format);                                                               \
        char *formatted = g_strdup_vprintf(format, arguments);                                     \
        va_end(arguments);                                                                         \
        formatted;                                                                                 \
    })

/* Sets `error` to a sentence for the user. */
void error_set(GError **error, const char *format, ...) G_GNUC_PRINTF(2, 3);

/* The same, ending in ": " and the text of errno. */
void error_set_errno(GError **error, const char *format, ...) G_GNUC_PRINTF(2, 3);

/* For `return FAIL(error, ...)` in a function that returns bool. */
#define FAIL(...) (error_set(__VA_ARGS__), false)
#define FAIL_ERRNO(...) (error_set_errno(__VA_ARGS__), false)

/* The same in one that returns a pointer. */
#define FAIL_NULL(...) (error_set(__VA_ARGS__), NULL)
#define FAIL_ERRNO_NULL(...) (error_set_errno(__VA_ARGS__), NULL)

/* The host clock that traces and probes use: never stepped, never slewed. */
int64_t clock_now_ns(void);

/* Seconds since 1970. */
double clock_wall_s(void);

static inline double seconds_of(int64_t ns)
{
    return (double)ns / 1e9;
}

static inline int64_t ns_of(double seconds)
{
    return (int64_t)(seconds * 1e9);
}

/* For qsort: -1, 0 or 1. */
#define COMPARE(a, b) (((a) > (b)) - ((a) < (b)))

/* Closes a descriptor unless it is negative, keeping errno, and sets it to -1. */
void fd_close(int *fd);
#define AUTO_FD __attribute__((cleanup(fd_close)))

/* closefrom, which glibc has only from 2.34. */
void fd_close_from(int first);

/* The name of a user, or else the number. */
char *user_name(uint32_t uid);

/* `words` end in NULL. */
void strv_builder_add_all(GStrvBuilder *builder, char *const *words);
#define STRV_BUILDER_ADD(builder, ...)                                                             \
    strv_builder_add_all(builder, (char *const *)(const char *[]){__VA_ARGS__, NULL})
