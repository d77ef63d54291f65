/* Reads what ibnetdiscover prints, with or without --ports, and the tables of ibroute and dump_fts.
 */
#pragma once

#include "netprobe/import/subnet.h"

typedef struct IbReader IbReader;

/* For one file. */
IbReader *ib_reader_new(IbSubnet *subnet);
void ib_reader_free(IbReader *reader);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(IbReader, ib_reader_free)

/* Takes a line of UTF-8 with no space around it. */
MUST_CHECK bool ib_reader_take(IbReader *reader, const char *line, GError **error);

/* After the last line. Fails if the text was cut short. */
MUST_CHECK bool ib_reader_finish(IbReader *reader, GError **error);
