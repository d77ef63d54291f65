/* Writes a stream in its packed form. */
#pragma once

#include "trace/run/stream_reader.h"

typedef struct StreamWriter StreamWriter;

StreamWriter *stream_writer_open(const char *path, const StreamHeader *header, GError **error);

/* `record` begins with its head. Times must not fall. */
void stream_writer_add(StreamWriter *writer, int64_t time_ns, const void *record);

/* Frees the writer. The file appears only if this succeeds. */
MUST_CHECK bool stream_writer_finish(StreamWriter *writer, GError **error);
