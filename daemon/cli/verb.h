/* Calls the functions that applications call, as they do: through liblikesync.
 *
 * What the commands that call a Redis function have in common. */
#ifndef CLI_VERB_H
#define CLI_VERB_H

#include "cli/command.h"
#include "redis/connection.h"

struct caller {
    struct likesync *client;
    struct redis *redis; /* for anything else that has to be asked */
    struct error connect_error;
};

struct verb {
    const char *name;
    const char *const *words; /* the arguments */
    size_t word_count;
    int64_t timeout_ms;
    struct caller caller;
    json_t *reply; /* as the function gave it */
};

/* Makes the call, and sets the verb's reply whatever the status. */
typedef enum likesync_status verb_call(struct verb *verb);
typedef void verb_printer(const struct verb *verb);

/* Prints the reply with `print`, or as JSON if that was asked for. If `no` is given, a reply of 0
 * or [] is a failure with that text. */
MUST_CHECK bool verb_run(const struct invocation *invocation, verb_call *call, verb_printer *print,
                         const char *no, struct error *error);

/* Gives -1 for what is no number, so that the function says what it takes. */
int64_t verb_parse_number(const char *word);

/* Gives null for LIKESYNC_UNKNOWN. */
json_t *verb_number(int64_t number);

/* Prints a line of name=value, with a name for each element that it shows. NULL ends the names. */
void verb_print_row(const json_t *row, const char *const *names);

verb_printer verb_print_number;

#endif
