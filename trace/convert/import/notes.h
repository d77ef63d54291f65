/* What an imported run says of its source: what that lacked, and what was inferred or left out. */
#pragma once

#include "trace/convert/import/builder.h"

/* Once the run has its hosts. */
void notes_add(const Builder *builder, Run *run);
