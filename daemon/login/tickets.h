/* The table of login tickets.
 *
 * Tickets are compared as bytes, whatever the column's collation. The table needs no unique key: a
 * ticket with several rows is valid only while they all are, and name one user. MySQL's errors
 * quote values, so these functions pass on only the texts that are known not to.
 *
 * The fills and settles of the login caches: lua/caches.lua. */
#ifndef LOGIN_TICKETS_H
#define LOGIN_TICKETS_H

#include "views/view.h"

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
