/* Collectives, for a source that has MPI's calls only as states, as SimGrid's Pajé does. */
#pragma once

#include "trace/convert/import/builder.h"

/* Takes the nth call of one name on every rank for one collective, where all ranks made equally
 * many and their times allow it. The rest are counted as unmatched. */
void collectives_infer(Builder *builder);
