/* The header of every probe packet. See docs/protocol.md. */
#pragma once

#include "common/base.h"

enum {
    PROBE_HEADER_BYTES = 36,
    PROBE_SECRET_BYTES = 32,
    PROBE_ETHERTYPE = 0x88b5, /* set aside by IEEE 802 for local use */
    PROBE_ADDRESS_POOL = 16,
    TRAIN_PACKETS = 32,
    TRAIN_PAYLOAD_BYTES = 1400,
};

typedef struct {
    uint32_t probe;
    uint16_t sequence;
    int64_t sent_ns;
} ProbeHeader;

/* The secret belongs to one mapping, so a packet of another one does not pass. */
void probe_header_write(const ProbeHeader *header, const uint8_t *secret,
                        uint8_t bytes[PROBE_HEADER_BYTES]);
MUST_CHECK bool probe_header_read(const uint8_t *bytes, size_t size, const uint8_t *secret,
                                  ProbeHeader *header);
