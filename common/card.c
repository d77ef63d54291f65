#include "common/card.h"

#include <linux/ethtool.h>
#include <linux/sockios.h>
#include <math.h>
#include <net/if.h>
#include <sys/ioctl.h>
#include <sys/socket.h>

/* A hypervisor's devices claim any speed, and a virtual function claims that of a port which it
 * shares. e1000 and 8139cp drive what QEMU emulates. */
static const char *const guest_drivers[] = {
    "virtio_net", "vmxnet3", "vif",   "hv_netvsc", "mana", "ena",    "gve",  "ibmveth",
    "e1000",      "8139cp",  "igbvf", "ixgbevf",   "iavf", "i40evf", "idpf", NULL};

Card card_judge(const char *driver, const char *bus, double claimed_bps)
{
    bool is_on_a_bus = g_ascii_isxdigit(bus[0]) || g_str_has_prefix(bus, "usb-");
    return (Card){claimed_bps, is_on_a_bus && !g_strv_contains(guest_drivers, driver),
                  driver[0] && !g_str_equal(driver, "veth")};
}

Card card_describe(const char *interface)
{
    struct ethtool_drvinfo about = {.cmd = ETHTOOL_GDRVINFO};
    struct ethtool_cmd settings = {.cmd = ETHTOOL_GSET};
    void *const questions[] = {&about, &settings};
    int fd = socket(AF_INET, SOCK_DGRAM | SOCK_CLOEXEC, 0);
    for (size_t i = 0; i < G_N_ELEMENTS(questions); i++) {
        struct ifreq request = {.ifr_data = questions[i]};
        g_strlcpy(request.ifr_name, interface, sizeof request.ifr_name);
        ioctl(fd, SIOCETHTOOL, &request);
    }
    fd_close(&fd);
    int32_t megabits =
        (int32_t)((uint32_t)settings.speed_hi << 16 | settings.speed); /* -1 is unknown */
    return card_judge(about.driver, about.bus_info, megabits > 0 ? 1e6 * megabits : NAN);
}
