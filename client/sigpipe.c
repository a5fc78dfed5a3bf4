#include "sigpipe.h"

#include <errno.h>
#include <time.h>

static sigset_t only_sigpipe(void)
{
    sigset_t set;
    sigemptyset(&set);
    sigaddset(&set, SIGPIPE);
    return set;
}

void likesync_hold_sigpipe(struct sigpipe_hold *hold)
{
    sigset_t set = only_sigpipe();
    pthread_sigmask(SIG_BLOCK, &set, &hold->mask);
    hold->was_pending =
        sigismember(&hold->mask, SIGPIPE) && sigpending(&set) == 0 && sigismember(&set, SIGPIPE);
}

void likesync_release_sigpipe(const struct sigpipe_hold *hold)
{
    sigset_t set = only_sigpipe();
    while (!hold->was_pending && sigtimedwait(&set, NULL, &(struct timespec){0}) < 0 &&
           errno == EINTR)
        continue;
    pthread_sigmask(SIG_SETMASK, &hold->mask, NULL);
}
