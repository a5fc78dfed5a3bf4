/* The indexes that a relation lacks or that are in its way, each with its remedy. No I/O. */
#ifndef MYSQL_ADVICE_H
#define MYSQL_ADVICE_H

#include "base/findings.h"
#include "model/login.h"

void advise_on_indexes(const struct relation *relation, struct findings *findings);
void advise_on_cache_index(const struct row_cache *cache, struct findings *findings);

#endif
