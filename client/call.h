/* Calls one Redis function, and decides when to call it again.
 *
 *   COLD, or a page with unknowns   again, until the deadline
 *   READONLY, as after a failover   once more, on a new connection
 *   no reply                        the same, unless the function must not run twice
 *   no connection, any other error  never: an application should hear of an outage at once */
#ifndef CLIENT_CALL_H
#define CLIENT_CALL_H

#include "client.h"

#include <stdbool.h>

enum effect { READS, WRITES, WRITES_ONCE };

struct call {
    const char *function;
    enum effect effect;
    bool secret; /* An argument must stay out of messages. */

    const char *verb; /* The arguments: this unless it is NULL, the words, and the ids. */
    const char *words[5];
    size_t word_count;
    const char *const *ids;
    size_t id_count;

    /* Fills `result`. It returns LIKESYNC_COLD if a part is unknown, and LIKESYNC_FAILED for a
     * reply of the wrong shape. Without one, any reply that is no error will do. */
    enum likesync_status (*decode)(const struct call *call, const redisReply *reply);
    void *result;

    bool in_doubt; /* Set once an attempt has gone unanswered. */
};

enum likesync_status likesync_run(struct likesync *client, struct call *call);

#endif
