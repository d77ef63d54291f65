/* A small process that holds the runs' files too, so that a restarted pmond gets them back. It
 * exists only while there are runs, and waits an hour for a pmond that has gone. */
#pragma once

#include "trace/format/attach.h"

typedef enum { KEEP_SAMPLES, KEEP_STREAM, KEEP_NO_LONGER, KEEP_NO_MORE } KeepKind;

typedef struct {
    uint32_t kind, uid;
    int32_t pid;
    AttachRequest attachment;
} Keepsake;

typedef struct {
    int connection, pid; /* -1 if there is no keeper; 0 unless it is this daemon's child */
} Keeper;

#define NO_KEEPER ((Keeper){-1, 0})

/* Takes `fd`. */
typedef void Heir(void *data, const Keepsake *keepsake, int fd);

/* Connects to the keeper of an earlier pmond, if there is one, and passes on all that it holds. */
Keeper keeper_inherit(Heir *heir, void *data);

/* Starts a keeper if there is none. `fd` is -1 with KEEP_NO_LONGER, which drops a whole run. */
void keeper_tell(Keeper *keeper, const Keepsake *keepsake, int fd);

/* For when it holds nothing. */
void keeper_dismiss(Keeper *keeper);
