/* Decodes the stream entries about relations. No I/O. There are two kinds.
 *
 * An event adds or undoes one pair:
 *
 *   op like|unlike type T id N user U [at MS]
 *
 * An admin command asks the leader for a repair. Commands take effect in stream order, so that no
 * repair races with live traffic:
 *
 *   op recount type T id N likesync_verb V [likesync_least COUNT|counter]
 *   op prune   type T id N likesync_verb V
 *   op forget  type T id N
 *
 * To recount a user counter, V is its name, such as user.follow_count, and N is the user.
 *
 * The leader continues a prune or a forget of many rows by appending it again, with the id of its
 * first entry in the field likesync_origin, and how far it has come in likesync_progress.
 *
 * It copies the forget of a user to every other partition, with the field likesync_copy. A forget
 * removes only the rows of its own partition.
 *
 * When a decoder fails, the error's text becomes the dead letter's reason. event.lua decodes events
 * inside Redis, and must agree with this module. */
#ifndef MODEL_EVENT_H
#define MODEL_EVENT_H

#include "model/partition.h"

/* A ticket is a secret, so descriptions of entries show TICKET_HIDDEN for this field's value. */
#define TICKET_FIELD "ticket"
#define TICKET_HIDDEN "(hidden)"

/* A stream entry, as Redis returns it. */
struct entry {
    struct entry_id id;
    const struct span *fields; /* name, value, name, value... */
    size_t field_count;        /* names and values together */
};

/* The values of an entry's known fields, without JSON quotes. A missing one has NULL `bytes`. */
struct fields {
    struct span op, id, user, at;
    struct span verb, least, imported, repeat, retried, origin, progress,
        copy; /* likesync_*: only likesync writes these */
    const struct type *type;
};

/* What a replay knows about an event beyond what a stream entry can say. */
struct replay_details {
    uint64_t id_capitals, user_capitals; /* see id_with_capitals */
    bool at_is_local; /* `at_ms` is a dump's date and time in an unknown zone, parsed as UTC. */
    bool at_is_null;  /* The dump's row has no time, and the column accepts NULL. */
    /* See recovery/other_columns.h. */
    uint64_t saved_at;   /* where the dump's other values are, counted from 1; 0 if it has none */
    const char **values; /* for each of the table's `extras`, SQL to insert instead, or NULL */
};

/* A batch has many of these, so their size matters. */
struct event {
    struct entry_id entry;
    const struct relation *relation;
    const char *id, *user;
    int64_t at_ms;
    struct replay_details *details; /* NULL unless a replay has made the event */

    bool adds;       /* like or follow, rather than unlike or unfollow */
    bool imported;   /* The counter may include this event already, so a recount follows. */
    bool reimported; /* A resume repeats this imported event, and lets it move the counter. */
    bool repeats;    /* The cache showed the pair as active already. */
    bool retried;    /* `dead retry` put this event back into the stream. */
    bool restored;   /* MySQL has accepted this event before, and a recovery repeats it. */
    bool dead;       /* The event has become a dead letter. */
};

enum admin_command_kind {
    ADMIN_RECOUNT, /* Set the target's counter from its rows. */
    ADMIN_PRUNE,   /* Remove a target's duplicate rows, or all if it is gone, and recount. */
    ADMIN_FORGET,  /* Remove every row that names this target or user. */
    ADMIN_COMMAND_KINDS,
};

enum { LEAST_COUNTER = -1 };

/* What the commit of a prune or a forget leaves for its settle. */
struct removal_outcome {
    size_t pair_count;    /* how many pairs were removed */
    struct list undos;    /* struct event, for each of them unless `keys_unknown` */
    bool keys_unknown;    /* The id may be in other keys than those of `undos`. */
    bool author_unknown;  /* The target's row is gone, and it named the author. */
    bool only_duplicates; /* A prune has found its target, so no pair has changed. */
    bool unfinished;      /* Rows remain. */
    const char *progress; /* for the continuation, or NULL */
};

/* In one stream, the forgets that `--undo-forget` has cancelled for good. Starts zeroed. */
struct undone_forgets {
    struct entry_id to;        /* those that began up to this entry */
    struct entry_id copies_to; /* and the copies from other partitions up to this one */
};

struct admin_command {
    struct entry_id entry;
    const struct partition *partition; /* of the entry */
    bool is_copy;                      /* of a forget in the id's own partition */
    enum admin_command_kind kind;
    const struct type *type;
    const struct relation *relation; /* NULL for a forget, which applies to all relations */
    const char *id;
    int64_t least; /* the lowest result of a recount; LEAST_COUNTER for the counter's own value */
    struct entry_id origin; /* `entry`, or the first entry of the command that this one continues */
    const char *progress;   /* of a continuation, or NULL: see flush/removal.c */
    struct removal_outcome outcome;
    bool already_counted; /* A resume repeats this recount, and the dump has its result. */
};

/* The first step in decoding either kind: finds the known fields, and looks up the type. */
MUST_CHECK bool fields_read(const struct model *model, const struct entry *entry,
                            struct fields *fields, struct error *error);

/* The value of the first field with this name, in the form that struct fields has. */
struct span entry_field(const struct entry *entry, const char *name);

/* Checks that `value` is a valid id, and copies it into `arena`. `name` is for the error. */
MUST_CHECK bool field_read_id(const char *name, const struct id_rule *rule, struct span value,
                              struct arena *arena, const char **id, struct error *error);

/* These two copy the ids into `arena`. */
MUST_CHECK bool event_decode(const struct model *model, struct entry_id entry,
                             const struct fields *fields, struct arena *arena, struct event *event,
                             struct error *error);
MUST_CHECK bool admin_command_decode(const struct model *model, struct entry_id entry,
                                     const struct fields *fields, struct arena *arena,
                                     struct admin_command *command, struct error *error);

/* The event's `details`, or zeros if it has none. */
const struct replay_details *event_details(const struct event *event);

/* These two append the fields to `text` as arguments for XADD, in one line of printable ASCII. */
void entry_describe(const struct entry *entry, struct text *text);
void event_describe(const struct event *event, struct text *text);

const char *admin_command_kind_name(enum admin_command_kind kind);
bool is_admin_command_name(struct span op);
bool admin_command_continues(const struct admin_command *command);

/* Sets the partition of a decoded command's entry. Fails unless the command belongs there. */
MUST_CHECK bool admin_command_place(const struct model *model, const struct partition *partition,
                                    const struct fields *fields, struct admin_command *command,
                                    struct error *error);

bool admin_command_is_undone(const struct admin_command *command, struct undone_forgets undone);

/* Whether this is the first entry of a user's forget, and there are other partitions. */
bool admin_command_needs_copies(const struct admin_command *command, const struct model *model);

/* Whether the command's id can be a target of the relation's pairs, or one of their users. */
bool admin_command_names_target(const struct admin_command *command,
                                const struct relation *relation);
bool admin_command_names_user(const struct admin_command *command, const struct model *model,
                              const struct relation *relation);

#endif
