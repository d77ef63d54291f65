#include "netprobe/learning_probe.h"

enum { MAX_TRIALS = 4, OWN = -1, BROADCAST = -1 };

/* The switches learn that address X is at a. Then c sends from X to d, which turns the switches
 * on that one path toward c. A frame from b to X reaches a only if it meets none of them. */
static Answer trial(LearningProbe *probe, Quartet q, GError **error)
{
    int x = 2 * probe->trials++ % PROBE_ADDRESS_POOL, y = x + 1;
    const struct {
        Frame frame;
        bool must_hear[FRAME_LISTENERS];
    } preparations[] = {
        {{q.a, x, BROADCAST, {q.b, q.c, q.d}, 3, {0}}, {true, true, true}},
        {{q.d, y, BROADCAST, {q.a, q.b, q.c}, 3, {0}}, {true, true, true}},
        /* If others hear this one, a switch flooded it, and more than one path has learnt. */
        {{q.c, x, y, {q.d, q.a, q.b}, 1, {0}}, {true, false, false}},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(preparations); i++) {
        Frame frame = preparations[i].frame;
        if (!probe->network->send_frame(probe->network, &frame, error))
            return ANSWER_FAILED;
        for (int listener = 0; listener < FRAME_LISTENERS; listener++)
            if (frame.heard[listener] != preparations[i].must_hear[listener])
                return ANSWER_UNKNOWN;
    }
    Frame test = {q.b, OWN, x, {q.a, q.c, q.d}, 1, {0}};
    if (!probe->network->send_frame(probe->network, &test, error))
        return ANSWER_FAILED;
    if (test.heard[0] == test.heard[1] || test.heard[2])
        return ANSWER_UNKNOWN;
    return test.heard[0] ? ANSWER_YES : ANSWER_NO;
}

Answer learning_probe_ask(LearningProbe *probe, Quartet quartet, GError **error)
{
    Answer answer = ANSWER_UNKNOWN;
    for (int i = 0; i < MAX_TRIALS && answer == ANSWER_UNKNOWN; i++)
        answer = trial(probe, quartet, error);
    return answer;
}
