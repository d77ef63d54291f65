/* send_frames INTERFACE CAPTURE: sends the frames of a pcap file. */
#include <pcap/pcap.h>

int main(int argc, char **argv)
{
    char fault[PCAP_ERRBUF_SIZE] = "usage: send_frames INTERFACE CAPTURE";
    pcap_t *capture = argc == 3 ? pcap_open_offline(argv[2], fault) : NULL;
    pcap_t *interface = capture ? pcap_open_live(argv[1], 64, 0, 0, fault) : NULL;
    if (!interface) {
        fprintf(stderr, "%s\n", fault);
        return 1;
    }
    struct pcap_pkthdr *about;
    const u_char *frame;
    while (pcap_next_ex(capture, &about, &frame) == 1)
        if (pcap_inject(interface, frame, about->caplen) < 0)
            return 1;
    return 0;
}
