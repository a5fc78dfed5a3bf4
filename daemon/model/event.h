/* The stream entries that add or undo one pair. */
#ifndef MODEL_EVENT_H
#define MODEL_EVENT_H

#include "model/fields.h"

struct event {
    struct entry_id entry;
    const struct relation *relation;
    const char *id, *user;
    int64_t at_ms;
    bool adds;        /* like or follow, rather than unlike or unfollow */
    bool at_is_local; /* It is what a dump's clock showed, in whatever zone, read as if in UTC. */
    bool at_is_null;  /* A dump has no time for it, and the column takes NULL. */
    bool imported;    /* The counter may include it already, so a recount follows instead. */
    bool repeats;     /* The cache said that its pair held already. */
    bool retried;     /* It was a dead letter before. */
    bool set_aside;   /* as a dead letter */
};

/* The event's ids go into `arena`. */
MUST_CHECK bool event_decode(const struct model *model, struct entry_id entry,
                             const struct fields *fields, struct arena *arena, struct event *event,
                             struct error *error);

/* Adds the fields as XADD would take them. */
void event_describe(const struct event *event, struct text *text);

#endif
