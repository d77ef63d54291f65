/* What a switch says of itself by LLDP (IEEE 802.1AB) or CDP. */
#pragma once

#include "common/base.h"

enum { ANNOUNCED_TEXT = 256 };

/* The texts are valid UTF-8, and empty where the switch did not tell. */
typedef struct {
    char chassis[ANNOUNCED_TEXT], name[ANNOUNCED_TEXT], port[ANNOUNCED_TEXT];
    int lifetime_s; /* 0 withdraws it */
    bool is_cdp;
} Announcement;

/* Each takes what follows the Ethernet header. They refuse a damaged frame, and one whose sender
 * says that it is neither a switch nor a router. */
MUST_CHECK bool announcement_from_lldp(const uint8_t *bytes, size_t size, Announcement *heard);
MUST_CHECK bool announcement_from_cdp(const uint8_t *bytes, size_t size, Announcement *heard);
