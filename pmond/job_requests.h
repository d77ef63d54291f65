/* Questions about the jobs that ran on this host. Users learn only of their own. */
#pragma once

#include "pmond/request.h"

RequestHandler handle_jobs_read, handle_jobs_harm;
