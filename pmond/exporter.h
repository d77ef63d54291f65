/* /metrics, for Prometheus. */
#pragma once

#include "pmond/daemon.h"

typedef struct Exporter Exporter;

Exporter *exporter_new(Daemon *daemon, const Address *address, GError **error);
void exporter_free(Exporter *exporter);
