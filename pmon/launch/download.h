/* Copies a stream that a daemon holds. What it no longer has, or never used, stays a hole. */
#pragma once

#include "pmon/launch/roster.h"

enum { HOST_STREAM = -1 };

MUST_CHECK bool download(const Roster *roster, const Member *member, int stream, FILE *into,
                         GError **error);
