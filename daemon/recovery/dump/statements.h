/* The handlers of statements, and the state that they share. A handler starts on the token after
 * the statement's first word. It may stop anywhere outside parentheses, and the rest is skipped. */
#ifndef DUMP_STATEMENTS_H
#define DUMP_STATEMENTS_H

#include "recovery/dump/catalog.h"
#include "recovery/dump/pledges.h"

enum { SAVED_MODES_MAX = 16 };

/* The session's settings that change what a value means. */
struct modes {
    bool has_zone;
    int zone_minutes;
    bool backslash_is_plain;
};

/* As by SET @saved = @@time_zone. */
struct saved_modes {
    struct name variable;
    struct modes modes;
};

/* Starts zeroed. */
struct reader {
    const struct dump_request *request;
    struct lexer lexer;
    struct catalog catalog;
    struct pledges pledges;
    uint64_t line; /* where the statement starts */

    struct modes modes;
    struct saved_modes saved[SAVED_MODES_MAX];
    size_t saved_count; /* ever; the oldest make room */

    struct list named_order; /* of the columns that the current INSERT names */
};

/* For `return REFUSE_STATEMENT(...)`: fails at the statement's first line. */
#define REFUSE_STATEMENT(reader, ...)                                                              \
    (input_fail(&(reader)->lexer.input, (reader)->line, __VA_ARGS__), false)

#define LOAD_AND_DUMP_AGAIN "load the dump into a scratch database, and dump that"

/* insert.c */
MUST_CHECK bool statement_insert(struct reader *reader);

/* create.c */
MUST_CHECK bool statement_create(struct reader *reader);
MUST_CHECK bool statement_alter(struct reader *reader);

/* Skips a stored program, whose body has statements that are not data, up to the delimiter. */
MUST_CHECK bool statement_program(struct reader *reader);

/* set.c */
MUST_CHECK bool statement_set(struct reader *reader);

/* changes.c */
MUST_CHECK bool statement_update(struct reader *reader);
MUST_CHECK bool statement_delete(struct reader *reader);
MUST_CHECK bool statement_load(struct reader *reader);
MUST_CHECK bool statement_truncate(struct reader *reader);
MUST_CHECK bool statement_drop(struct reader *reader);
MUST_CHECK bool statement_rename(struct reader *reader);
MUST_CHECK bool statement_rollback(struct reader *reader);

/* Fails if the table is wanted and has had rows, which `statement` would remove. */
MUST_CHECK bool statement_check_empty(struct reader *reader, const struct shape *shape,
                                      const char *statement);

/* Fails if the table is wanted, because only a server could tell what `statement` does to it. */
MUST_CHECK bool statement_check_unwanted(struct reader *reader, const struct shape *shape,
                                         const char *statement);

#endif
