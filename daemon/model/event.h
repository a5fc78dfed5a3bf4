/* Stream entries, and the events in them. */
#ifndef MODEL_EVENT_H
#define MODEL_EVENT_H

#include "model/entry_id.h"
#include "model/relation.h"

struct entry {
    struct entry_id id;
    const struct span *fields; /* name, value, name, value... */
    size_t field_count;        /* names and values together */
};

struct event {
    struct entry_id entry;
    const struct relation *relation;
    const char *id, *user;
    int64_t at_ms;
    bool adds;      /* like or follow, rather than unlike or unfollow */
    bool set_aside; /* as a dead letter */
};

/* The event's ids go into `arena`. On failure the error's text is the dead letter's reason. */
MUST_CHECK bool event_decode(const struct model *model, const struct entry *entry,
                             struct arena *arena, struct event *event, struct error *error);

/* Each adds the fields as XADD would take them, in one line of printable ASCII. */
void entry_describe(const struct entry *entry, struct text *text);
void event_describe(const struct event *event, struct text *text);

#endif
