#include "model/entry_id.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

bool entry_id_parse(const char *text, struct entry_id *id)
{
    const char *dash = strchr(text, '-');
    return dash &&
           span_to_number((struct span){text, (size_t)(dash - text)}, UINT64_MAX, &id->ms) &&
           span_to_number(span_of(dash + 1), UINT64_MAX, &id->sequence);
}

struct entry_id_text entry_id_format(struct entry_id id)
{
    struct entry_id_text result;
    snprintf(result.text, sizeof result.text, "%" PRIu64 "-%" PRIu64, id.ms, id.sequence);
    return result;
}

int entry_id_compare(struct entry_id a, struct entry_id b)
{
    if (a.ms != b.ms)
        return a.ms < b.ms ? -1 : 1;
    return (a.sequence > b.sequence) - (a.sequence < b.sequence);
}

bool entry_id_is_start(struct entry_id id)
{
    return id.ms == 0 && id.sequence == 0;
}

struct entry_id entry_id_min(struct entry_id a, struct entry_id b)
{
    return entry_id_compare(a, b) < 0 ? a : b;
}

struct entry_id entry_id_max(struct entry_id a, struct entry_id b)
{
    return entry_id_compare(a, b) > 0 ? a : b;
}
