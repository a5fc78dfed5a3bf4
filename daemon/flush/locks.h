/* Finds the lock on which a commit has timed out, and waits for it while holding no other. */
#ifndef FLUSH_LOCKS_H
#define FLUSH_LOCKS_H

#include "model/batch.h"
#include "mysql/connection.h"

/* Starts zeroed. */
struct lock {
    struct text statement; /* needs the lock; empty if there is no lock to wait for */
    bool is_narrow;        /* The statement locks nothing else. */
    char name[256];        /* "the row of table post with id 65" */
    int64_t holder;        /* MySQL's id for the connection that has the lock, or 0 if unknown */
    bool searched;         /* for the holder */
};

/* Call this when the batch's transaction is rolled back, and `db->sql` has timed out. */
void db_find_lock(struct db *db, const struct batch *batch, struct lock *lock);

/* Waits for a second at most. Returns true, and empties `lock`, unless it is still held. */
bool db_await_lock(struct db *db, struct lock *lock);

void lock_free(struct lock *lock);

#endif
