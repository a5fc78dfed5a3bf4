/* A position in the stream. The zeroed one lies before every entry. */
#ifndef MODEL_ENTRY_ID_H
#define MODEL_ENTRY_ID_H

#include "base/text.h"

struct entry_id {
    uint64_t ms, sequence;
};

#define ENTRY_ID_END ((struct entry_id){UINT64_MAX, UINT64_MAX})

struct entry_id_text {
    char text[42];
};

MUST_CHECK bool entry_id_parse(const char *text, struct entry_id *id);
struct entry_id_text entry_id_format(struct entry_id id);
int entry_id_compare(struct entry_id a, struct entry_id b);
bool entry_id_is_start(struct entry_id id);
struct entry_id entry_id_min(struct entry_id a, struct entry_id b);
struct entry_id entry_id_max(struct entry_id a, struct entry_id b);

#endif
