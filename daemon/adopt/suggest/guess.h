/* From a survey of a database to a config for it. No I/O. */
#ifndef SUGGEST_GUESS_H
#define SUGGEST_GUESS_H

#include "adopt/suggest/schema.h"
#include "base/text.h"

/* Whether a few of the column's values would make for a better guess. */
bool guess_wants_samples(const struct surveyed *table, const struct field *field);

/* Returns a list of struct draft, in the survey's arena. */
struct list guess_relations(struct survey *survey);

/* Adds `types` and `relations` for them. */
void guess_write(struct text *config, const struct list *drafts);

#endif
