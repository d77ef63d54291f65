/* The line of a Python script that is running. It needs Python 3.9, whose stable ABI it finds in
 * the process. */
#pragma once

#include "trace/record/writer/recorder.h"

void python_configure(void);

/* The script's name, or "python3" if it has none. NULL unless the program is Python. */
const char *python_script_name(void);

/* For a call that the code at `caller` makes for the script. Returns false if that is not the
 * interpreter's or mpi4py's, which alone are known to take the interpreter's lock next anyway. */
bool python_find_site(const void *caller, unsigned file, Site *site);

/* With that lock held. */
bool python_find_line(unsigned file, Site *site);

/* Has the main thread call the function between two of the script's instructions. */
bool python_call_soon(int (*function)(void *));
