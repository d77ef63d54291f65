/* Makes the members of barriers and collectives depend on each other. */
#pragma once

#include "trace/run/decode.h"

/* Those that the program's logic alone decides. */
void collectives_match_sure(Trace *trace, LooseEnds *ends);

/* The rest, which take aligned clocks. */
void collectives_match_by_time(Trace *trace, LooseEnds *ends);
