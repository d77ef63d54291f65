/* What reading and writing OTF2 share. */
#pragma once

#include "trace/convert/vocabulary.h"

#include <otf2/otf2.h>

#define OTF2_CREATOR "pmon " PACKAGE_VERSION

/* Attributes of our own: of a state that stood for several calls or moved data, and of a message.
 */
typedef enum {
    ATTRIBUTE_CALLS,
    ATTRIBUTE_BYTES,
    ATTRIBUTE_OF_COLLECTIVE,
    ATTRIBUTE_COUNT
} OwnAttribute;
extern const char *const otf2_attribute_names[ATTRIBUTE_COUNT];

/* From now on libotf2 prints nothing. */
void otf2_catch_errors(void);

/* Its first complaint since then, or NULL. */
const char *otf2_first_error(void);

OTF2_CollectiveOp otf2_operation_named(const char *call);

/* Who must wait in it, if it moves anything. */
Waiting otf2_waiting_in(OTF2_CollectiveOp operation);
