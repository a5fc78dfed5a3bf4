/* The indexes that a relation lacks or that are in its way, each with its remedy. No I/O. */
#ifndef MYSQL_ADVICE_H
#define MYSQL_ADVICE_H

#include "base/findings.h"
#include "model/relation.h"

void advise_on_indexes(const struct relation *relation, struct findings *findings);

#endif
