/* One palette for every picture, safe for colour-blind readers. Only trouble is warm. */
#pragma once

#include <stdint.h>

typedef uint32_t Colour; /* 0xRRGGBB */

enum {
    COLOUR_PAPER = 0xffffff,
    COLOUR_INK = 0x1c2430,
    COLOUR_QUIET_INK = 0x5c6775,
    COLOUR_RULE = 0xd3d9e0,
    COLOUR_WELL = 0xf1f4f7,
    COLOUR_WIRE = 0x8994a2,
    COLOUR_SWITCH = 0x3d4757,

    COLOUR_COMPUTE = 0x2a6fb5,
    COLOUR_RUNNABLE = 0x9cc3e8,
    COLOUR_SEND = 0x00936b,
    COLOUR_WAIT = 0xdde2e8,
    COLOUR_COLLECTIVE = 0xb3a6d6,
    COLOUR_MANAGE = 0x99a3b0,

    COLOUR_FILE = 0x1f8f9f,
    COLOUR_STARTING = 0xa8bdb6,
    COLOUR_ASLEEP = 0xe3ead9,
    COLOUR_REGION = 0xcfe0f2,
    COLOUR_HIGHLIGHT = 0x8a2fb0,

    COLOUR_JOB_LOAD = 0x6fa3d6,
    COLOUR_OTHER_LOAD = 0x7a8594,
    COLOUR_ANYONES_LOAD = 0xbfb49c,
    COLOUR_MEMORY = 0xa9b8c9,
    COLOUR_PAGING = 0x7b5ea7,
    COLOUR_NETWORK = 0x5dbba0,

    COLOUR_TROUBLE = 0xcf3a12,
    COLOUR_TROUBLE_TINT = 0xfdeee8,
    COLOUR_HELD_UP = 0xf7be4b,
};

Colour colour_mix(Colour from, Colour to, double share);

/* From near white at 0 to dark blue at 1. */
Colour colour_for_load(double load);

/* Ink or paper, whichever reads better on this ground. */
Colour colour_on(Colour ground);
