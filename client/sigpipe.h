/* hiredis and OpenSSL write to sockets without MSG_NOSIGNAL, and the signal's handler is not a
 * library's to change. So the calling thread blocks it, and discards the one that it has caused. */
#ifndef CLIENT_SIGPIPE_H
#define CLIENT_SIGPIPE_H

#include <signal.h>
#include <stdbool.h>

struct sigpipe_hold {
    sigset_t mask;    /* to go back to */
    bool was_pending; /* and so is the application's own */
};

void likesync_hold_sigpipe(struct sigpipe_hold *hold);
void likesync_release_sigpipe(const struct sigpipe_hold *hold);

#endif
