/* The troubles that a lab can be given. Each lasts `seconds`, or until a signal. */
#pragma once

#include "lab/description.h"

/* These three run on the host concerned, under the process name `name`. */
void fault_cpu(const char *name, int workers, double seconds);
MUST_CHECK bool fault_memory(const char *name, double bytes, double seconds, GError **error);
MUST_CHECK bool fault_traffic(const char *name, const char *to_address, double rate_bps,
                              double seconds, GError **error);

/* These run anywhere, and put things back at the end. Each switch loses `share` of its frames.
 */
MUST_CHECK bool fault_loss(double share, double seconds, GError **error);
MUST_CHECK bool fault_link(const Lab *lab, int link, double rate_bps, double seconds,
                           GError **error);

MUST_CHECK bool fault_quota(const char *host, double share, double seconds, GError **error);

/* Runs among the switches. One end of the link must be a switch. */
MUST_CHECK bool fault_delay(const Lab *lab, int link, double delay_s, double seconds,
                            GError **error);

/* Returns false if a signal came first. */
bool fault_wait(double seconds);
