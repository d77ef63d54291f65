/* What the source that `pmon instrument` rewrites calls. It is no part of pmon.h. */
#include "trace/api/tracer.h"

static ConstructFunction *tell;

FIND_TRACER(tell, "pmon_trace_construct")

typedef unsigned long long Id;

Id pmon_construct_begin(Id id, const char *name, size_t length);
void pmonenter_(const Id *id, const char *name, size_t length);
void pmonleave_(const Id *id);

Id pmon_construct_begin(Id id, const char *name, size_t length)
{
    if (tell)
        tell(id, name, length, __builtin_return_address(0));
    return id;
}

void pmonenter_(const Id *id, const char *name, size_t length)
{
    if (tell)
        tell(*id, name, length, __builtin_return_address(0));
}

/* C's cleanup attribute calls it as Fortran does. */
void pmonleave_(const Id *id)
{
    if (tell)
        tell(*id, NULL, 0, NULL);
}

/* For -fno-underscoring. With none inside them, the names never get a second. */
__typeof__(pmonenter_) pmonenter __attribute__((alias("pmonenter_")));
__typeof__(pmonleave_) pmonleave __attribute__((alias("pmonleave_")));
