#ifndef LOGIN_LOGIN_H
#define LOGIN_LOGIN_H

#include "base/findings.h"
#include "views/view.h"

/* ---- settings.c */

MUST_CHECK bool login_read(struct source *source, struct model *model, struct error *error);

/* The same for cached rows, and for the tickets. */
bool row_cache_bind(struct row_cache *cache, struct findings *findings);
bool ticket_table_bind(struct ticket_table *table, struct findings *findings);

/* ---- cache.c */

/* Adds the keys (struct row_key) that have waited longest for a fill, sorted, and all in `arena`.
 * The snapshot for them must begin after this call. */
MUST_CHECK bool redis_read_asked(struct redis *redis, int64_t term, const struct row_cache *cache,
                                 struct arena *arena, struct list *keys, struct error *error);

/* "(1,2)", over a list of struct row_key. */
void sql_add_row_keys(struct text *sql, const struct list *keys);

/* The condition that finds their rows, as their column's collation sees it. */
void sql_add_row_match(struct text *sql, const struct list *keys);

/* Returns a zeroed record of this size for each key, which starts with that key. */
struct list row_records_new(const struct list *keys, size_t size, struct arena *arena);

/* ---- rows.c */

/* Sets the cells of each (struct cached_row, sorted, of one cache), and stores them in `arena`. */
MUST_CHECK bool db_read_cached_rows(struct db *db, const struct list *rows, struct arena *arena,
                                    struct error *error);

/* Both skip a key that was dropped since it was asked for. */
MUST_CHECK bool redis_fill_rows(const struct fill *fill, const struct list *rows,
                                struct error *error);

/* ---- tickets.c */

/* Sets what MySQL holds for each (struct ticket, sorted). Their users go into `arena`. */
MUST_CHECK bool db_read_tickets(struct db *db, const struct list *tickets, struct arena *arena,
                                struct error *error);

/* A step of a commit. Afterwards, the batch's tickets say what MySQL holds. */
MUST_CHECK bool db_store_tickets(struct db *db, struct batch *batch, struct error *error);

/* A step of a forget: deletes the tickets of the user that it names, if it names one. */
MUST_CHECK bool db_forget_tickets(struct db *db, const struct admin_command *forget,
                                  struct error *error);

MUST_CHECK bool redis_fill_tickets(const struct fill *fill, const struct list *tickets,
                                   struct error *error);

/* The batch's tickets must say what MySQL now holds. */
MUST_CHECK bool redis_settle_tickets(struct redis *redis, int64_t term, const struct batch *batch,
                                     struct error *error);

#endif
