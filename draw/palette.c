#include "draw/palette.h"

#include <math.h>

Colour colour_mix(Colour from, Colour to, double share)
{
    Colour mixed = 0;
    share = fmin(fmax(share, 0), 1);
    for (int shift = 0; shift < 24; shift += 8)
        mixed |= (Colour)lround((from >> shift & 0xff) * (1 - share) + (to >> shift & 0xff) * share)
                 << shift;
    return mixed;
}

Colour colour_for_load(double load)
{
    return load < 0.5 ? colour_mix(0xf2f7fc, 0x8fbbe3, 2 * load)
                      : colour_mix(0x8fbbe3, 0x17508c, 2 * load - 1);
}

Colour colour_on(Colour ground)
{
    double brightness =
        0.299 * (ground >> 16) + 0.587 * (ground >> 8 & 0xff) + 0.114 * (ground & 0xff);
    return brightness > 140 ? COLOUR_INK : COLOUR_PAPER;
}
