/* Gives back memory that the daemon needed only for a moment. */
#pragma once

/* The pages of code that starting touched. Those that are used again come back from their files. */
void footprint_drop_code(void);
