/* What a stream's board holds that its records lack, as records to go before and after them. */
#pragma once

#include "common/base.h"
#include "trace/format/board.h"

/* The names of regions and sites, whole records only. */
GByteArray *board_definitions(const Board *board);

/* What was only counted, the messages not yet told of, and a call that was never left. */
GByteArray *board_epilogue(const Board *board, const StreamHeader *header, int64_t last_ns);
