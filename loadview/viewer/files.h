/* The files of loadview/web, which the build puts into the program. */
#pragma once

typedef struct {
    const char *name, *text;
} WebFile;

/* Ends with a NULL name. */
extern const WebFile web_files[];
