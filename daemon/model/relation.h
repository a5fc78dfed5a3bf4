/* What the config describes. A relation maps a verb and a type to a table of pairs, an optional
 * table of targets, and some cached views.
 *
 * The config owns all of this. Fields under "bound" come from MySQL's own description of the tables
 * (model/bind.h). After that nothing changes, so threads share it freely.
 *
 * What MySQL holds for one pair, target or author. Commits, settles and fills all pass sorted lists
 * of these: the caller names the subjects, and a read fills in the rest. */
#ifndef MODEL_RELATION_H
#define MODEL_RELATION_H

#include "model/id.h"
#include "model/table.h"

struct column {
    const char *name; /* NULL if the table has no such column */
    /* bound */
    bool is_text;
};

struct ticket_table; /* model/login.h */
struct view_kind;    /* views/view.h */

/* Where each of a relation's views stands in its `views`. */
enum view_role {
    VIEW_COUNT,     /* how many pairs a target has */
    VIEW_FLAG,      /* that a pair holds */
    VIEW_BY_TARGET, /* a target's users */
    VIEW_BY_USER,   /* a user's targets */
    RELATION_VIEWS,
};

struct view {
    const struct view_kind *kind;
    const char *name;                /* "like:post:count"; NULL if the view is not configured */
    size_t index;                    /* in its model */
    const struct relation *relation; /* for likes received, the first that has authors */
    const char *key;                 /* the template, and its literal parts: */
    const char *prefix, *infix, *suffix;
    const char *pattern; /* those, with * between them */
    bool app_managed;    /* The application writes these keys. */
    bool user_first;     /* in a flag's key */
    bool sorted;         /* a zset, scored in epoch ms */
    int64_t ttl_ms;      /* 0 is for ever */
    int64_t no_ttl_ms;   /* of the marker that says that a flag's pair does not hold */
};

/* A column that says whether the row's pair holds, in a table whose rows stay. */
struct status {
    struct column column;
    const char *on, *off;
    /* bound */
    bool is_time; /* NULL while the pair holds, in place of the two values */
};

struct pair_table {
    const char *name;
    struct column target, user;
    struct time_column time;
    struct status status;
    struct list where;  /* struct constant: what marks the relation's rows */
    struct list insert; /* struct constant: what a new row gets besides */
    /* bound */
    struct table_info info;
    struct list extras; /* struct extra */
    struct column key;  /* the primary key, if it is one column */
    bool unique;        /* a pair cannot have two rows */
};

struct target_table {
    const char *name; /* NULL if any id is a target */
    struct column id, counter, author;
    /* bound */
    struct table_info info;
    int64_t counter_max;
};

struct type {
    const char *name, *code;
};

struct relation {
    const char *verb, *undo_verb; /* "like", "unlike" */
    const struct type *type;
    const char *name;   /* "like:post" */
    const char *origin; /* `likesync.conf:14: relation "like post"`, for errors */
    size_t index;       /* in its model */
    bool app_managed;   /* as its views are */
    struct pair_table pairs;
    struct target_table targets;
    struct view views[RELATION_VIEWS];
    /* bound */
    bool bound;
    struct id_rule id_rule, user_rule;
};

struct constant {
    struct column column;
    const char *value;
};

struct model {
    struct list types;     /* struct type */
    struct list relations; /* struct relation */
    struct list views;     /* struct view: all that are configured */
    struct view received;
    const char *user_type; /* the type whose ids are users */

    /* The login caches: model/login.h */
    struct list row_caches;       /* struct row_cache, with that of the tickets */
    struct ticket_table *tickets; /* NULL if they are off */
    int64_t captcha_ttl_ms;       /* 0 if they are off */
};

struct column column_of(const struct column_info *info);

/* In a list of them. Takes the column's name in any case. */
const struct constant *constant_find(const struct list *constants, const char *column);

/* Takes a name in any case, or a code. */
const struct type *model_find_type(const struct model *model, struct span name);
const struct view *model_find_view(const struct model *model, struct span name);

/* Whether the application writes the keys of any view. */
bool model_has_app_managed_keys(const struct model *model);

struct pair {
    const char *id, *user;
    bool active;
    int rows; /* that it has, whatever their status */
    int64_t since_ms;
};

/* A target and its count, or an author and what they have received. */
struct total {
    const char *id;
    bool exists;
    int64_t count;
    const char *author; /* of a target, if it has one */
};

/* One of a target's users, or of a user's targets. */
struct member {
    const char *id;
    int64_t since_ms;
};

/* For list_sort and list_find. */
int pair_compare(const void *a, const void *b);
int total_compare(const void *a, const void *b);

#endif
