/* A stream entry, and the fields of it that likesync reads.
 *
 * The stream entries that add or undo one pair.
 *
 * The stream entries with which a tool asks the leader for a repair. They take effect in stream
 * order, so no repair races with live traffic.
 *
 *   op recount type T id N likesync_verb V [likesync_least COUNT|counter]
 *   op prune   type T id N likesync_verb V
 *   op forget  type T id N */
#ifndef MODEL_EVENT_H
#define MODEL_EVENT_H

#include "model/relation.h"

/* This field's value is a secret, and descriptions have the second text in its place. */
#define TICKET_FIELD "ticket"
#define TICKET_HIDDEN "(hidden)"

struct entry {
    struct entry_id id;
    const struct span *fields; /* name, value, name, value... */
    size_t field_count;        /* names and values together */
};

/* Without JSON's quotes. `bytes` is NULL for one that is missing. */
struct fields {
    struct span op, id, user, at;
    struct span verb, least, imported, repeat, retried; /* only likesync writes these */
    const struct type *type;
};

/* Here and in the other decoders, the error's text is the dead letter's reason. */
MUST_CHECK bool fields_read(const struct model *model, const struct entry *entry,
                            struct fields *fields, struct error *error);

/* The first field of this name, as in struct fields. */
struct span entry_field(const struct entry *entry, const char *name);

/* Checks the field of this name, and copies it into `arena`. */
MUST_CHECK bool field_read_id(const char *name, const struct id_rule *rule, struct span value,
                              struct arena *arena, const char **id, struct error *error);

/* Adds the fields as XADD would take them, in one line of printable ASCII. */
void entry_describe(const struct entry *entry, struct text *text);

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
    bool dead;        /* as a dead letter */
};

/* The event's ids go into `arena`. */
MUST_CHECK bool event_decode(const struct model *model, struct entry_id entry,
                             const struct fields *fields, struct arena *arena, struct event *event,
                             struct error *error);

/* Adds the fields as XADD would take them. */
void event_describe(const struct event *event, struct text *text);

enum admin_command_kind {
    ADMIN_RECOUNT, /* Set the target's counter from its rows. */
    ADMIN_PRUNE,   /* Remove its duplicate rows, or all of them if it is gone, and recount. */
    ADMIN_FORGET,  /* Remove every row that names this target or user. */
    ADMIN_COMMAND_KINDS,
};

/* For `least`: a recount never lowers the counter. */
enum { LEAST_COUNTER = -1 };

struct admin_command {
    struct entry_id entry;
    enum admin_command_kind kind;
    const struct type *type;
    const struct relation *relation; /* NULL for a forget, which is for all of them */
    const char *id;
    int64_t least; /* what a recount comes to, at least */
};

const char *admin_command_kind_name(enum admin_command_kind kind);
bool is_admin_command_name(struct span op);

/* The id goes into `arena`. */
MUST_CHECK bool admin_command_decode(const struct model *model, struct entry_id entry,
                                     const struct fields *fields, struct arena *arena,
                                     struct admin_command *order, struct error *error);

/* Whether the order's id can be a target of the relation's pairs, or one of their users. */
bool admin_command_names_target(const struct admin_command *order, const struct relation *relation);
bool admin_command_names_user(const struct admin_command *order, const struct model *model,
                              const struct relation *relation);

#endif
