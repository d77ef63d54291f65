/* How libpmon, which programs link, calls the trace library if it is there. Programs keep the
 * libpmon that they were built with, so this is never changed, only added to. */
#pragma once

#include <stddef.h>

typedef enum { NOTE_BEGIN, NOTE_END, NOTE_MARK, NOTE_COUNTER, NOTE_PAUSE, NOTE_RESUME } NoteKind;

typedef void NoteFunction(NoteKind kind, const char *name, size_t length, double value,
                          const void *caller);

#define NOTE_FUNCTION_NAME "pmon_trace_note"

/* Begins a loop or a call that `pmon instrument` marked, or with no name ends it. */
typedef void ConstructFunction(unsigned long long id, const char *name, size_t length,
                               const void *caller);

typedef void ReferenceFunction(const void *address, size_t size, int is_write);

/* How libpmon-memory.so tells of a block, or with a size of 0 of its end. `fd` is -1 for no file.
 */
typedef void BlockFunction(const void *address, size_t size, int fd, const void *caller);

/* Ends sampling, for the program is setting this handler for SIGURG, unless it is NULL. Returns
 * whether that has happened. */
typedef int YieldFunction(const void *handler);

/* Begins the name of a symbol. For each rule, "y" or "n" and its pattern in hexadecimal follow. */
#define RULES_SYMBOL "pmon_rules_"
