/* Takes samples of a host, or of the part of it that a container has. */
#pragma once

#include "loadmon/sample.h"

typedef enum {
    SCOPE_HOST,
    SCOPE_CGROUP,    /* one control group stands for the host */
    SCOPE_PROCESSES, /* the sum of the visible processes does, where there is no cgroup to use */
} Scope;

MUST_CHECK bool scope_parse(const char *text, Scope *scope, GError **error);

typedef struct Sampler Sampler;

/* `root` holds proc/ and sys/. `cgroup` names one to sample too; with SCOPE_CGROUP, NULL means
 * this process's own. */
Sampler *sampler_new(const char *root, Scope scope, const char *cgroup, GError **error);
void sampler_free(Sampler *sampler);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Sampler, sampler_free)

Sample *sampler_take(Sampler *sampler);
