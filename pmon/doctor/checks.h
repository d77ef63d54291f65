/* The checks of `pmon doctor`. Each adds its verdicts to a list. */
#pragma once

#include "common/client.h"

typedef enum { HEALTH_OK, HEALTH_UNKNOWN, HEALTH_WARNING, HEALTH_FAULT } Health;

typedef struct {
    json_t *list;
    const char *host; /* that is being checked */
} Verdicts;

/* verdicts.c. `mend` is NULL if there is nothing to do. */
void verdict(Verdicts *verdicts, const char *check, Health health, const char *mend,
             const char *format, ...) G_GNUC_PRINTF(5, 6);
int verdicts_count(const json_t *list, Health health);
/* Hosts that fared alike share a line. */
void verdicts_print(const json_t *list);

/* host.c: from host_facts. `own` are this host's. */
void check_host(Verdicts *verdicts, const json_t *facts, const json_t *own, guint cluster_size);

/* local.c: what only a user on this host can see. */
void check_key_file(Verdicts *verdicts, bool has_daemon);
void check_runtimes(Verdicts *verdicts);

/* cluster.c */
void check_cluster(Verdicts *verdicts, Client *client, char *const *hosts, const json_t *own);
