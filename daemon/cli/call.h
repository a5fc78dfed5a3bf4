/* Shared by the commands that call a Redis function, such as `like` and `ticket lookup`. They go
 * through liblikesync, as an application does. Each opens a call, uses its client, and passes the
 * result to call_finish. */
#ifndef CLI_CALL_H
#define CLI_CALL_H

#include "cli/command.h"
#include "redis/connection.h"

struct call {
    const struct invocation *invocation;
    const char *const *args;
    size_t arg_count;
    struct likesync *client;
    struct redis *redis; /* a second connection, to read the daemon's state */
    struct error connect_error;
    const char *no_message; /* if set, a reply of 0 or [] is a failure with this text */
};

typedef void reply_printer(const struct call *call, const json_t *reply);

struct call *call_open(const struct invocation *invocation);

/* If the status is LIKESYNC_OK, prints the reply: as JSON with --json, otherwise with `print`,
 * which may be NULL. Frees the call and the reply. */
MUST_CHECK bool call_finish(struct call *call, enum likesync_status status, json_t *reply,
                            reply_printer *print, struct error *error);

/* Returns -1 for anything but a number, so that the function's own error explains what it takes. */
int64_t call_parse_number(const char *arg);

/* Returns JSON null for LIKESYNC_UNKNOWN. */
json_t *number_or_null(int64_t number);

/* Prints the first elements of a JSON array as a line of name=value. NULL ends the names. */
void print_row(const json_t *row, const char *const *names);

reply_printer print_number;

#endif
