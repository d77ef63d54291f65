/* What two switches announce. */
#pragma once

#include <stdint.h>

/* A chassis and a port by MAC address, a lifetime, a port's description, a name, and capabilities.
 */
static const uint8_t lldp_frame[] = "\x02\x07\x04\x00\x11\x22\x33\x44\x55"
                                    "\x04\x07\x03\x00\x11\x22\x33\x44\x66"
                                    "\x06\x02\x00\x78"
                                    "\x08\x05port7"
                                    "\x0a\x06rack\xff\n"
                                    "\x0e\x04\x00\x94\x00\x04";
static const uint8_t cdp_frame[] = "\xaa\xaa\x03\x00\x00\x0c\x20\x00\x02\xb4\x00\x00"
                                   "\x00\x01\x00\x08mesh"
                                   "\x00\x03\x00\x09Gi0/1"
                                   "\x00\x04\x00\x08\x00\x00\x00\x28";
