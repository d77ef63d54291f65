#include "analysis/live/status_document.h"

#include "analysis/prose.h"
#include "trace/run/run.h"

#include <string.h>

bool finding_is_hang(const json_t *finding)
{
    return member_flag(finding, "certain") ||
           g_strcmp0(member_text(finding, "cause"), "lost-host") == 0;
}

bool finding_may_be_hang(const json_t *finding)
{
    const char *cause = member_text(finding, "cause");
    return cause &&
           (finding_is_hang(finding) || strstr(cause, "deadlock") || strstr(cause, "unmatched") ||
            strstr(cause, "collective") || strstr(cause, "dead-task"));
}

json_t *status_read_last(const char *run_path)
{
    g_autofree char *path = g_build_filename(run_path, RUN_LAST_SNAPSHOT, NULL);
    return document_read(path, STATUS_FORMAT, STATUS_VERSION, NULL);
}

json_t *status_last_findings(const char *run_path)
{
    g_autoptr(json_t) status = status_read_last(run_path);
    json_t *findings = json_object_get(status, "findings");
    return json_is_array(findings) ? json_incref(findings) : json_array();
}

void status_append_findings(GString *out, const json_t *findings)
{
    for (size_t i = 0; i < json_array_size(findings); i++) {
        const json_t *finding = json_array_get(findings, i),
                     *details = json_object_get(finding, "details");
        size_t others = json_array_size(json_object_get(finding, "waiting_tasks"));
        prose_add(out, "", 0, g_strdup(member_text(finding, "evidence")));
        for (size_t j = 0; j < json_array_size(details); j++)
            prose_add(out, "  -", 4, g_strdup(json_string_value(json_array_get(details, j))));
        if (others > MAX(json_array_size(json_object_get(finding, "tasks")), 1))
            prose_add(out, "  -", 4, g_strdup_printf("%zu tasks wait because of this", others));
    }
}
