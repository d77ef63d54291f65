/* How libpmon, which programs link, calls the trace library if it is there. Programs keep the
 * libpmon that they were built with, so this is never changed, only added to. */
#pragma once

#include <stddef.h>

typedef enum { NOTE_BEGIN, NOTE_END, NOTE_MARK, NOTE_COUNTER, NOTE_PAUSE, NOTE_RESUME } NoteKind;

typedef void NoteFunction(NoteKind kind, const char *name, size_t length, double value,
                          const void *caller);

#define NOTE_FUNCTION_NAME "pmon_trace_note"
