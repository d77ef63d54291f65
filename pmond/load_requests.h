/* Questions about the host's load, now and in the past. Anyone may ask them. */
#pragma once

#include "pmond/request.h"

RequestHandler handle_load_sample, handle_load_recent, handle_load_history, handle_load_who;
