/* Tests the config against both servers. */
#ifndef CHECK_CHECK_H
#define CHECK_CHECK_H

#include "base/findings.h"
#include "model/login.h"
#include "mysql/connection.h"
#include "redis/connection.h"

/* Finds all that it can. A server that fails is a finding too, and then so is this. */
MUST_CHECK bool check_run(struct config *config, struct findings *findings, struct error *error);

/* The same for a daemon, in two steps, since a paused one leaves MySQL alone. They log the
 * findings, and fail only if a server does or the daemon cannot start. The second binds the model,
 * and looks at only a sample of the keys. */
MUST_CHECK bool check_redis_at_start(struct redis *redis, struct error *error);
MUST_CHECK bool check_data_at_start(struct config *config, struct redis *redis, struct db *db,
                                    struct error *error);

/* The server, likesync's own tables, and the grants, indexes and triggers of the relations that are
 * bound. */
MUST_CHECK bool db_check_health(struct db *db, struct findings *findings, struct error *error);

void advise_on_indexes(const struct relation *relation, struct findings *findings);
void advise_on_cache_index(const struct row_cache *cache, struct findings *findings);

/* The server's version and settings, and the stream's owner. */
MUST_CHECK bool redis_check_health(struct redis *redis, struct findings *findings,
                                   struct error *error);

/* Looks for keys that likesync cannot read, and for events in a stream of another name. Gives up
 * after so many steps through each type of key. */
MUST_CHECK bool redis_check_keys(struct redis *redis, int64_t steps, struct findings *findings,
                                 struct error *error);

#endif
