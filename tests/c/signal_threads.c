/* Signals that arrive while other threads open and close handles. It is run under TSan too. */
#include "support.h"
#include <signal.h>

static void *open_and_close(void *number) {
    for (int i = 0; i < 300; i++) {
        cw_signals *signals;
        OK(cw_signals_open(&signals, number, 1));
        usleep(20);
        OK(cw_signals_close(signals));
        usleep(20);
    }
    return NULL;
}

TEST(handles_come_and_go_under_a_stream_of_signals_and_leave_nothing_behind) {
    pthread_t threads[2];
    int numbers[] = {SIGUSR1, SIGUSR2}, descriptors = open_descriptors();
    signal(SIGUSR1, SIG_IGN);
    for (int i = 0; i < 2; i++)
        OK(pthread_create(&threads[i], NULL, open_and_close, &numbers[i]));
    for (int i = 0; i < 600; i++) {
        OK(raise(SIGUSR1));
        usleep(20);
    }
    OK(pthread_join(threads[0], NULL) | pthread_join(threads[1], NULL));
    CHECK(signal(SIGUSR1, SIG_DFL) == SIG_IGN);
    EQUAL(open_descriptors(), descriptors);
}
