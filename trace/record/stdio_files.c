/* Wraps stdio, whose own system calls no library can see. A call counts only if it reaches the
 * kernel, with the bytes that then moved; one that the buffer serves passes straight through. */
#include "trace/record/file_calls.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

/* How much a format will write is unknown until it has. */
enum { USUAL_LINE_BYTES = 256 };

INLINE uint8_t file_of(const FILE *stream)
{
    return stream ? file_at(stream->_fileno) : 0;
}

INLINE long unwritten(const FILE *stream)
{
    return stream->_IO_write_ptr - stream->_IO_write_base;
}

INLINE bool has_room(const FILE *stream, size_t bytes)
{
    return stream->_IO_write_end - stream->_IO_write_ptr >= (long)bytes;
}

INLINE long unread(const FILE *stream)
{
    return stream->_IO_read_end - stream->_IO_read_ptr;
}

/* `moved` is an expression of the result and of the buffer `before`. */
#define PASS_ON(call, is_served, buffered, value, moved)                                           \
    uint8_t file = file_of(stream);                                                                \
    if (!file || (is_served))                                                                      \
        return value;                                                                              \
    long before = buffered(stream);                                                                \
    int64_t began_ns = file_call_begin();                                                          \
    __auto_type result = value;                                                                    \
    long bytes = (moved);                                                                          \
    if (bytes > 0)                                                                                 \
        file_call_end(FILE_CALL_##call, file, caller, began_ns, bytes);                            \
    return result

#define WRITES(call, is_served, value, bytes)                                                      \
    PASS_ON(call, is_served, unwritten, value, before + (long)(bytes)-unwritten(stream))
#define READS(call, wanted, value, bytes)                                                          \
    PASS_ON(call, unread(stream) >= (long)(wanted), unread, value,                                 \
            (long)(bytes) + unread(stream) - before)

#define BEGIN(name, failure)                                                                       \
    const void *caller = CALLER;                                                                   \
    if (!HAS_NEXT(name))                                                                           \
    return failure

FILE_WRAPPER(size_t, fwrite, const void *data, size_t size, size_t count, FILE *stream)
{
    BEGIN(fwrite, 0);
    WRITES(fwrite, has_room(stream, size * count), next_fwrite(data, size, count, stream),
           result * size);
}

FILE_WRAPPER(int, fputs, const char *text, FILE *stream)
{
    BEGIN(fputs, EOF);
    WRITES(fputs, has_room(stream, strlen(text)), next_fputs(text, stream), strlen(text));
}

FILE_WRAPPER(int, fflush, FILE *stream)
{
    BEGIN(fflush, EOF);
    WRITES(fflush, !unwritten(stream), next_fflush(stream), 0);
}

FILE_WRAPPER(size_t, fread, void *data, size_t size, size_t count, FILE *stream)
{
    BEGIN(fread, 0);
    READS(fread, size * count, next_fread(data, size, count, stream), result * size);
}

FILE_WRAPPER(size_t, __fread_chk, void *data, size_t room, size_t size, size_t count, FILE *stream)
{
    BEGIN(__fread_chk, 0);
    READS(fread, size * count, next___fread_chk(data, room, size, count, stream), result * size);
}

FILE_WRAPPER(char *, fgets, char *text, int room, FILE *stream)
{
    BEGIN(fgets, NULL);
    READS(fgets, room < USUAL_LINE_BYTES ? room : USUAL_LINE_BYTES, next_fgets(text, room, stream),
          result ? strlen(result) : 0);
}

/* With a flag of 0, it checks nothing. */
int __vfprintf_chk(FILE *stream, int flag, const char *format, va_list arguments); // NOLINT

static int print(FILE *stream, int flag, const char *format, va_list arguments, const void *caller)
{
    WRITES(fprintf, has_room(stream, USUAL_LINE_BYTES),
           __vfprintf_chk(stream, flag, format, arguments), result);
}

#define PRINTS(name, flag, ...)                                                                    \
    EXPORTED int wrap_##name(FILE *stream, __VA_ARGS__, ...) __asm__(#name);                       \
    int wrap_##name(FILE *stream, __VA_ARGS__, ...)                                                \
    {                                                                                              \
        va_list arguments;                                                                         \
        va_start(arguments, format);                                                               \
        int result = print(stream, flag, format, arguments, CALLER);                               \
        va_end(arguments);                                                                         \
        return result;                                                                             \
    }

#define OPENS(name)                                                                                \
    FILE_WRAPPER(FILE *, name, const char *path, const char *mode)                                 \
    {                                                                                              \
        BEGIN(name, NULL);                                                                         \
        int64_t began_ns = file_call_begin();                                                      \
        FILE *stream = next_##name(path, mode);                                                    \
        file_call_end_at(FILE_CALL_fopen, path, stream ? stream->_fileno : -1, caller, began_ns);  \
        return stream;                                                                             \
    }

PRINTS(fprintf, 0, const char *format)
PRINTS(__fprintf_chk, flag, int flag, const char *format)
OPENS(fopen)
OPENS(fopen64)

FILE_WRAPPER(int, fclose, FILE *stream)
{
    BEGIN(fclose, EOF);
    uint8_t file = file_of(stream);
    if (!file)
        return next_fclose(stream);
    long bytes = unwritten(stream);
    file_follow(stream->_fileno, 0);
    int64_t began_ns = file_call_begin();
    int result = next_fclose(stream);
    file_call_end(FILE_CALL_fclose, file, caller, began_ns, bytes);
    return result;
}
