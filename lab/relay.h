/* Carries frames between two interfaces, late. */
#pragma once

#include "common/base.h"

typedef struct Relay Relay;

Relay *relay_open(const char *one, const char *other, int64_t delay_ns, GError **error);

/* Waits until there is something to do, for a tenth of a second at most, and does it. */
void relay_step(Relay *relay);

void relay_close(Relay *relay);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Relay, relay_close)
