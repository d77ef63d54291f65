/* The traced runs on this host: their streams are held here until their user gathers them. */
#pragma once

#include "pmond/request.h"
#include "trace/format/attach.h"

#include <sys/socket.h>

typedef struct Runs Runs;

Runs *runs_new(Daemon *daemon);
void runs_free(Runs *runs);

/* Takes both descriptors if it returns true. The thread lives while `connection` is open. */
bool runs_attach(Runs *runs, const AttachRequest *request, const struct ucred *user, int stream,
                 int connection);

RequestHandler handle_run_open, handle_run_join, handle_run_status, handle_run_read,
    handle_run_close;
