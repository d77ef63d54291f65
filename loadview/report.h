/* A PDF of the diagnosis, the views and the tables, with bookmarks. */
#pragma once

#include "loadview/choice.h"

MUST_CHECK bool report_write(const Choice *choice, const char *path, GError **error);
