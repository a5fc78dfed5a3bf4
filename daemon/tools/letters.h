/* Picks dead letters by their ids, and drops them. */
#ifndef TOOLS_LETTERS_H
#define TOOLS_LETTERS_H

#include "model/checkpoint.h"
#include "tools/tool.h"

struct letter {
    int64_t id; /* first, so that a list of letters is a list of ids */
    struct epoch epoch;
    struct entry_id entry;
};

/* `ids` has strings. If it is empty, it stands for all. An id that is not listed is an ERROR_INPUT.
 * The letters and their list go into the arena. */
MUST_CHECK bool letters_pick(struct db *db, const struct list *ids, struct arena *arena,
                             struct list *letters, struct error *error);

/* Takes them off the list, and purges those that were taken off and whose entries are gone. */
MUST_CHECK bool letters_close(struct tool *tool, const struct list *letters, struct error *error);

/* All includes those that were only counted. */
MUST_CHECK bool letters_drop(struct config *config, const struct list *ids, int64_t *dropped,
                             struct error *error);

#endif
