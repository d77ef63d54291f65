#include "netprobe/announcement.h"

#include <arpa/inet.h>
#include <string.h>

enum { LLDP_END, LLDP_CHASSIS, LLDP_PORT, LLDP_LIFETIME, LLDP_PORT_DESCRIPTION, LLDP_NAME };
enum { LLDP_CAPABILITIES = 7, LLDP_BRIDGE = 1 << 2, LLDP_ROUTER = 1 << 4 };
enum { CHASSIS_IS_MAC = 4, PORT_IS_MAC = 3 }; /* the next number up is a network address */
enum { CDP_DEVICE = 1, CDP_PORT = 3, CDP_CAPABILITIES = 4, CDP_ROUTER_BRIDGE_OR_SWITCH = 0x0f };

static unsigned read_16(const uint8_t *bytes)
{
    return (unsigned)bytes[0] << 8 | bytes[1];
}

static void put_text(char *text, const uint8_t *bytes, size_t size)
{
    g_autofree char *ended = g_strndup((const char *)bytes, size);
    g_autofree char *valid = g_strstrip(g_utf8_make_valid(ended, -1));
    g_strlcpy(text, valid, ANNOUNCED_TEXT);
    const char *end;
    g_utf8_validate(text, -1, &end);
    text[end - text] = '\0';
}

/* An identifier begins with a byte that tells its form. */
static void put_identifier(char *text, const uint8_t *bytes, size_t size, int mac_form)
{
    bool is_address = size > 2 && bytes[0] == mac_form + 1;
    if (size == 7 && bytes[0] == mac_form)
        g_snprintf(text, ANNOUNCED_TEXT, "%02x:%02x:%02x:%02x:%02x:%02x", bytes[1], bytes[2],
                   bytes[3], bytes[4], bytes[5], bytes[6]);
    else if (is_address && (size == 2 + 4 || size == 2 + 16))
        inet_ntop(size == 2 + 4 ? AF_INET : AF_INET6, bytes + 2, text, ANNOUNCED_TEXT);
    else if (size > 1)
        put_text(text, bytes + 1, size - 1);
}

bool announcement_from_lldp(const uint8_t *bytes, size_t size, Announcement *heard)
{
    *heard = (Announcement){.lifetime_s = -1};
    bool port_is_mac = false;
    for (size_t at = 0; at + 2 <= size && bytes[at] >> 1 != LLDP_END;) {
        size_t length = read_16(bytes + at) & 0x1ff;
        int type = bytes[at] >> 1;
        const uint8_t *value = bytes + at + 2;
        if ((at += 2 + length) > size)
            return false;
        if (type == LLDP_CHASSIS) {
            put_identifier(heard->chassis, value, length, CHASSIS_IS_MAC);
        } else if (type == LLDP_PORT) {
            put_identifier(heard->port, value, length, PORT_IS_MAC);
            port_is_mac = length && value[0] == PORT_IS_MAC;
        } else if (type == LLDP_PORT_DESCRIPTION && port_is_mac && length) {
            put_text(heard->port, value, length); /* says more to a person */
        } else if (type == LLDP_NAME) {
            put_text(heard->name, value, length);
        } else if (type == LLDP_LIFETIME && length >= 2) {
            heard->lifetime_s = (int)read_16(value);
        } else if (type == LLDP_CAPABILITIES && length >= 4 &&
                   !(read_16(value + 2) & (LLDP_BRIDGE | LLDP_ROUTER))) {
            return false;
        }
    }
    return heard->chassis[0] && heard->port[0] && heard->lifetime_s >= 0;
}

bool announcement_from_cdp(const uint8_t *bytes, size_t size, Announcement *heard)
{
    static const uint8_t snap[] = {0xaa, 0xaa, 0x03, 0x00, 0x00, 0x0c, 0x20, 0x00};
    size_t at = sizeof snap + 4; /* version, lifetime and checksum */
    if (size < at || memcmp(bytes, snap, sizeof snap) != 0)
        return false;
    *heard = (Announcement){.lifetime_s = bytes[sizeof snap + 1], .is_cdp = true};
    /* A length includes its own header, so zero is the padding of a short frame. */
    for (size_t length; at + 4 <= size && (length = read_16(bytes + at + 2)); at += length) {
        unsigned type = read_16(bytes + at);
        const uint8_t *value = bytes + at + 4;
        if (length < 4 || at + length > size)
            return false;
        if (type == CDP_DEVICE)
            put_text(heard->name, value, length - 4);
        else if (type == CDP_PORT)
            put_text(heard->port, value, length - 4);
        else if (type == CDP_CAPABILITIES && length >= 8 &&
                 !(value[3] & CDP_ROUTER_BRIDGE_OR_SWITCH))
            return false;
    }
    memcpy(heard->chassis, heard->name, ANNOUNCED_TEXT);
    return heard->name[0] && heard->port[0];
}
