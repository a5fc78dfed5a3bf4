#include "model/login.h"

const struct ticket_table *row_cache_tickets(const struct row_cache *cache)
{
    return cache->columns.count == 0 ? (const struct ticket_table *)cache : NULL;
}

int row_key_compare(const void *a, const void *b)
{
    const struct row_key *left = *(void *const *)a;
    const struct row_key *right = *(void *const *)b;
    return id_compare(left->id, right->id);
}
