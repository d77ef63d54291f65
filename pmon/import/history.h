/* Adds what the daemons' history has on an imported trace's hosts and time. */
#pragma once

#include "trace/convert/import/builder.h"

/* The builder must know its epoch. A host that has none is noted in the run. Fails if all are so.
 */
MUST_CHECK bool history_add_load(Builder *builder, Run *run, GError **error);
