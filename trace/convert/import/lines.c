#include "trace/convert/import/lines.h"

#include "common/parallel.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <unistd.h>

enum { PIECE_BYTES = 256 << 10, ROOM_BYTES = LONGEST_LINE_BYTES + 4 * PIECE_BYTES };

struct Lines {
    char *path, *text;
    int fd;
    size_t start, end;
    uint64_t number;
    char separator;
    bool is_drained;
    GIConv converter;  /* from UTF-16, or NULL */
    GByteArray *spare; /* what it has yet to convert */
};

static bool convert(Lines *lines, size_t added, GError **error)
{
    g_byte_array_append(lines->spare, (const uint8_t *)lines->text + lines->end, (guint)added);
    char *in = (char *)lines->spare->data, *out = lines->text + lines->end;
    size_t left = lines->spare->len, room = ROOM_BYTES - lines->end;
    if (g_iconv(lines->converter, &in, &left, &out, &room) == (size_t)-1 &&
        (errno != EINVAL || !added))
        return lines_fail(lines, error,
                          "after this line, it is not UTF-16 as its first bytes said");
    g_byte_array_remove_range(lines->spare, 0, lines->spare->len - (guint)left);
    lines->end = (size_t)(out - lines->text);
    return true;
}

static bool refill(Lines *lines, GError **error)
{
    bool is_first = !lines->separator;
    memmove(lines->text, lines->text + lines->start, lines->end -= lines->start);
    lines->start = 0;
    ssize_t added = read(lines->fd, lines->text + lines->end, PIECE_BYTES);
    if (added < 0)
        return FAIL_ERRNO(error, "cannot read %s", lines->path);
    progress_add((uint64_t)added);
    lines->is_drained = !added;
    if (is_first && added >= 2 &&
        (!memcmp(lines->text, "\xff\xfe", 2) || !memcmp(lines->text, "\xfe\xff", 2)))
        lines->converter = g_iconv_open("UTF-8", "UTF-16");
    if (!lines->converter)
        lines->end += (size_t)added;
    else if (!convert(lines, (size_t)added, error))
        return false;
    lines->text[lines->end] = '\0';
    return true;
}

Lines *lines_open(const char *path, GError **error)
{
    g_autoptr(Lines) lines = g_new(Lines, 1);
    *lines = (Lines){g_strdup(path), g_malloc(ROOM_BYTES + 1), open(path, O_RDONLY | O_CLOEXEC),
                     .spare = g_byte_array_new()};
    if (lines->fd < 0) {
        error_set_errno(error, "cannot read %s", path);
        return NULL;
    }
    if (!refill(lines, error))
        return NULL;
    lines->start = g_str_has_prefix(lines->text, "\xef\xbb\xbf") ? 3 : 0;
    lines->separator = !strchr(lines->text, '\n') && strchr(lines->text, '\r') ? '\r' : '\n';
    return g_steal_pointer(&lines);
}

void lines_close(Lines *lines)
{
    if (lines->converter)
        g_iconv_close(lines->converter);
    g_byte_array_unref(lines->spare);
    fd_close(&lines->fd);
    g_free(lines->path);
    g_free(lines->text);
    g_free(lines);
}

const char *lines_peek(const Lines *lines)
{
    return lines->text + lines->start;
}

char *lines_next(Lines *lines, GError **error)
{
    char *end;
    while ((end = strchrnul(lines->text + lines->start, lines->separator)) ==
               lines->text + lines->end &&
           !lines->is_drained && lines->end - lines->start <= LONGEST_LINE_BYTES)
        if (!refill(lines, error))
            return NULL;
    char *line = lines->text + lines->start;
    if (lines->start == lines->end)
        return NULL;
    lines->number++;
    if (end - line > LONGEST_LINE_BYTES || (!*end && end < lines->text + lines->end)) {
        lines_fail(lines, error,
                   end - line > LONGEST_LINE_BYTES ? "the line is longer than the limit of 1 MiB"
                                                   : "there is a zero byte, so this is not text");
        return NULL;
    }
    lines->start = (size_t)(end - lines->text) + (*end != '\0');
    while (end > line && (end[-1] == '\r' || end[-1] == '\x1a'))
        end--;
    *end = '\0';
    return line;
}

bool lines_fail(const Lines *lines, GError **error, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *cause = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    return FAIL(error, "%s:%" G_GUINT64_FORMAT ": %.300s", lines->path, lines->number, cause);
}
