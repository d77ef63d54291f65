/* The one list of causes. Its order is only that of the manual's table. */
#pragma once

#include "analysis/causes/cause.h"

// clang-format off
#define CAUSES(ROW) \
    ROW(cpu_contention) ROW(oversubscription) ROW(binding) ROW(slow_cpu) ROW(cpu_throttle) ROW(cpu_steal) ROW(suspended) \
    ROW(paging) ROW(io_wait) ROW(unexplained) \
    ROW(slow_link) ROW(link_contention) ROW(latency) ROW(packet_loss) ROW(late_messages) \
    ROW(imbalance) ROW(communication) ROW(serialisation) \
    ROW(file_io) ROW(idle_threads) ROW(startup) ROW(dead_task)
// clang-format on

#define DECLARE_CAUSE(file) extern const Cause cause_##file;
CAUSES(DECLARE_CAUSE)

#define COUNT_CAUSE(file) +1 // NOLINT(bugprone-macro-parentheses)
enum { CAUSE_COUNT = CAUSES(COUNT_CAUSE) };

/* It ends with NULL. */
extern const Cause *const causes[];

#define CAUSES_EACH(cause)                                                                         \
    for (const Cause *const *cause##_at = causes, *cause; (cause = *cause##_at); cause##_at++)

/* A name that is not in the table gives `unexplained`. */
const Cause *cause_named(const char *name);
