/* Says what a run's measurements inside the computation lack. None of that makes it incomplete. */
#pragma once

#include "trace/run/trace.h"

void remarks_add(Trace *trace);
