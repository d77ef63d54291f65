/* Old programs read variables that they never set, and work because those happen to be zero. */
#pragma once

/* Zeroes what loading the library has left where such a variable may come to lie. */
void litter_wipe(void);
