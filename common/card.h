/* What its driver says of a network interface. */
#pragma once

#include "common/base.h"

typedef struct {
    double claimed_bps; /* NaN if it names no speed */
    bool is_physical;   /* so the speed is that of a cable */
    bool may_bunch;     /* packets may reach the kernel in bursts, some time after they came */
} Card;

Card card_describe(const char *interface);

/* The part of that which needs no kernel. `bus` is empty for a device that is on none. */
Card card_judge(const char *driver, const char *bus, double claimed_bps);
