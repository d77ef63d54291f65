/* pmond's life: start, reload on SIGHUP, stop on SIGTERM, and the reports to systemd. */
#pragma once

#include "pmond/config.h"

typedef struct {
    const char *config_path; /* or NULL */
    const Override *overrides;
    void (*ready)(void *data); /* called once it serves; may be NULL */
    void *data;
} ServiceOptions;

/* Reads the settings and the key, and starts nothing. */
MUST_CHECK bool service_check(const ServiceOptions *options, GError **error);

/* Returns when it is told to stop, or cannot start. */
MUST_CHECK bool service_run(const ServiceOptions *options, GError **error);
