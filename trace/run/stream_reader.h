/* Steps through a stream, as it was recorded or as it is packed in a run, in constant memory. */
#pragma once

#include "trace/run/record.h"

typedef struct StreamReader StreamReader;

StreamReader *stream_reader_open(const char *path, GError **error);
void stream_reader_close(StreamReader *reader);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(StreamReader, stream_reader_close)

/* As the stream will be once it is packed: a trimmed one starts later. */
const StreamHeader *stream_reader_header(const StreamReader *reader);

/* Its thread was alive then, by its host's clock, so what it last did goes on until then. */
void stream_reader_extend(StreamReader *reader, int64_t alive_ns);

/* Returns false at the end, or at damage. */
bool stream_reader_next(StreamReader *reader, TimedRecord *timed);

/* After the last step: a sentence that names the file, the place and the damage, or NULL. */
const char *stream_reader_damage(const StreamReader *reader);

/* Tells one thread's stream from those of all others on its host. */
char *stream_identity(const StreamHeader *header);

uint32_t stream_header_checksum(const StreamHeader *header);
