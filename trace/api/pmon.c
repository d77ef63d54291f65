#include "trace/api/pmon.h"

#include "trace/api/tracer.h"

#include <string.h>

static NoteFunction *note;

FIND_TRACER(note, NOTE_FUNCTION_NAME)

/* Fortran pads a name with blanks. */
static size_t trimmed(const char *name, size_t length)
{
    while (length && name[length - 1] == ' ')
        length--;
    return length;
}

#define NOTE(kind, name, length, value)                                                            \
    (note && (name) ? note(kind, name, length, value, __builtin_return_address(0)) : (void)0)

#define WITHOUT_NAME(function, kind)                                                               \
    void function##_(void);                                                                        \
    void function##_(void)                                                                         \
    {                                                                                              \
        if (note)                                                                                  \
            note(kind, "", 0, 0, NULL);                                                            \
    }                                                                                              \
    void function(void) __attribute__((alias(#function "_")));

#define WITH_NAME(function, kind)                                                                  \
    void function(const char *name)                                                                \
    {                                                                                              \
        NOTE(kind, name, strlen(name), 0);                                                         \
    }                                                                                              \
    void function##_(const char *name, size_t length);                                             \
    void function##_(const char *name, size_t length)                                              \
    {                                                                                              \
        NOTE(kind, name, trimmed(name, length), 0);                                                \
    }

WITH_NAME(pmon_begin, NOTE_BEGIN)
WITH_NAME(pmon_mark, NOTE_MARK)
WITHOUT_NAME(pmon_end, NOTE_END)
WITHOUT_NAME(pmon_pause, NOTE_PAUSE)
WITHOUT_NAME(pmon_resume, NOTE_RESUME)

void pmon_counter(const char *name, double value)
{
    NOTE(NOTE_COUNTER, name, strlen(name), value);
}

void pmon_counter_(const char *name, const double *value, size_t length);
void pmon_counter_(const char *name, const double *value, size_t length)
{
    NOTE(NOTE_COUNTER, name, trimmed(name, length), *value);
}
