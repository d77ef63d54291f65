/* Under `pmon run --last`, gives the disk of old records back. Now and then the thread writes a
 * checkpoint, from which its stream can be read with nothing before but the board. */
#pragma once

#include "trace/record/recorder.h"

/* At load: reads what was asked for. */
void trimming_configure(void);

void trimming_begin(Recorder *recorder, int64_t start_ns);

/* At any time: sets `is_trim_due`. */
void trimming_check(Recorder *recorder, int64_t now_ns);

/* Between calls only. */
void trimming_trim(Recorder *recorder);
