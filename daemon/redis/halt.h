/* Stops the leader's use of MySQL, and starts it again: lua/halt.lua. */
#ifndef REDIS_HALT_H
#define REDIS_HALT_H

#include "model/checkpoint.h"
#include "redis/connection.h"

#define HALT_PAUSED "paused"
#define HALT_RESTORED "restored"

/* Zeroed if there is none. */
struct halt {
    char reason[16];
    int64_t at_ms;
    struct checkpoint reached; /* how far the cache had got */
};

MUST_CHECK bool redis_halt(struct redis *redis, const char *reason, struct error *error);

/* Reads the halt. Given the last one that was read, it puts that back if Redis has lost it. */
MUST_CHECK bool redis_recall_halt(struct redis *redis, struct halt *halt, struct error *error);

/* What a resume or a replay leaves behind. */
struct recovery {
    struct entry_id undone_to; /* The forgets up to here are never repeated. */
    bool rehold;               /* The application's own keys are to wait for an import. */
};
MUST_CHECK bool redis_note_recovery(struct redis *redis, struct recovery recovery,
                                    struct error *error);

/* Does that too, ends any halt, and has the next leader store the events that follow `after` again,
 * in the config's database. */
MUST_CHECK bool redis_resume(struct redis *redis, struct entry_id after, struct recovery recovery,
                             struct error *error);

/* `mark` is the standing's `redo`. It asks for a resync. */
MUST_CHECK bool redis_finish_redo(struct redis *redis, int64_t term, int64_t mark,
                                  struct error *error);

/* Fails with ERROR_HALTED, and a text that says what to do. */
bool fail_halted(const char *reason, struct error *error);

#endif
