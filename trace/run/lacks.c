#include "trace/run/lacks.h"

static bool has_sizes(const Task *task)
{
    ARRAY_EACH (const Send, send, task->sends)
        if (send->bytes)
            return true;
    ARRAY_EACH (const Receipt, receipt, task->receipts)
        if (receipt->bytes)
            return true;
    ARRAY_EACH (const CollectiveCall, collective_call, task->collective_calls)
        if (collective_call->bytes)
            return true;
    return false;
}

bool trace_lacks_sizes(const Trace *trace)
{
    if (!trace->run->source)
        return false;
    ARRAY_EACH (const Task, task, trace->tasks)
        if (has_sizes(task))
            return false;
    return true;
}

bool trace_lacks_load(const Trace *trace)
{
    ARRAY_EACH (const Host, host, trace->hosts)
        if (host->samples->len)
            return false;
    return trace->run->source != NULL;
}
