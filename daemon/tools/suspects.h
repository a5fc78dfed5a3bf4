/* Compares a chunk of one view with MySQL, under live traffic.
 *
 * A first look takes no lock, so a commit or a settle may come between its two sides. What differs
 * there is only a suspect. Suspects are looked at again with the checkpoint row locked and the
 * cache settled up to it, which stops the flushes for a few milliseconds. */
#ifndef TOOLS_SUSPECTS_H
#define TOOLS_SUSPECTS_H

#include "redis/inspect.h"
#include "tools/tool.h"

/* Each takes a list of readings, and leaves in it those that differ. */
MUST_CHECK bool suspects_keep_pairs(struct tool *tool, const struct view *view,
                                    struct list *readings, struct arena *arena,
                                    struct error *error);
MUST_CHECK bool suspects_keep_numbers(struct tool *tool, const struct view *view,
                                      struct list *readings, struct arena *arena,
                                      struct error *error);

/* For sets, with only the first look: a pending write changes a size too. */
MUST_CHECK bool suspects_keep_sizes(struct tool *tool, const struct view *view,
                                    struct list *readings, struct arena *arena,
                                    struct error *error);

#endif
