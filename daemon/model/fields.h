/* A stream entry, and the fields of it that likesync reads. */
#ifndef MODEL_FIELDS_H
#define MODEL_FIELDS_H

#include "model/entry_id.h"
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

#endif
