/* What the source that `pmon instrument` rewrites calls. It is no part of pmon.h. */
#include "trace/api/tracer.h"

static ConstructFunction *tell;

FIND_TRACER(tell, "pmon_trace_construct")

typedef unsigned long long Id;

Id pmon_construct_begin(Id id, const char *name, size_t length);
void pmon_construct_begin_(const Id *id, const char *name, size_t length);
void pmon_construct_end_(const Id *id);

Id pmon_construct_begin(Id id, const char *name, size_t length)
{
    if (tell)
        tell(id, name, length, __builtin_return_address(0));
    return id;
}

void pmon_construct_begin_(const Id *id, const char *name, size_t length)
{
    if (tell)
        tell(*id, name, length, __builtin_return_address(0));
}

/* C's cleanup attribute calls it as Fortran does. */
void pmon_construct_end_(const Id *id)
{
    if (tell)
        tell(*id, NULL, 0, NULL);
}
