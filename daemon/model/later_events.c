#include "model/later_events.h"

#include <string.h>
#include <strings.h>

/* The latest add of a pair, the latest undo of a pair, or the latest forget of an id. */
struct latest {
    const struct relation *relation; /* NULL for a forget */
    const char *id;
    union {
        const char *user;
        const char *type; /* for a forget: the name of the id's type */
    };
    bool adds;
    bool any_case;         /* for a forget, which is kept both ways: see id_rule's `mixed` */
    struct entry_id entry; /* not part of the key */
};

/* The keys of what can overrule an event. */
enum { OPPOSITE, TARGET_FORGET, USER_FORGET, KEYS };

static struct latest key_of_event(const struct event *event, bool adds)
{
    return (struct latest){event->relation, event->id, .user = event->user, .adds = adds};
}

/* This is the rule. Returns how many keys there are, since a forget overrules only an add. */
static size_t list_overruling_keys(const struct model *model, const struct event *event,
                                   struct latest keys[KEYS])
{
    keys[OPPOSITE] = key_of_event(event, !event->adds);
    keys[TARGET_FORGET] = (struct latest){.id = event->id,
                                          .type = event->relation->type->name,
                                          .any_case = event->relation->id_rule.mixed};
    keys[USER_FORGET] = (struct latest){
        .id = event->user, .type = model->user_type, .any_case = event->relation->user_rule.mixed};
    return event->adds ? KEYS : 1;
}

static int key_order(const struct latest *left, const struct latest *right)
{
    if (left->relation != right->relation)
        return (uintptr_t)left->relation < (uintptr_t)right->relation ? -1 : 1;
    if (left->any_case != right->any_case)
        return left->any_case - right->any_case;
    const struct relation *relation = left->relation;
    bool mixed_id = relation ? relation->id_rule.mixed : left->any_case;
    bool mixed_user = relation && relation->user_rule.mixed;
    int order = (mixed_id ? strcasecmp : strcmp)(left->id, right->id);
    order = order ? order : (mixed_user ? strcasecmp : strcmp)(left->user, right->user);
    return order ? order : left->adds - right->adds;
}

static int compare_keys(const void *a, const void *b)
{
    return key_order(*(void *const *)a, *(void *const *)b);
}

static int compare_latest_first(const void *a, const void *b)
{
    const struct latest *left = *(void *const *)a;
    const struct latest *right = *(void *const *)b;
    int order = key_order(left, right);
    return order ? order : entry_id_compare(right->entry, left->entry);
}

static struct latest *find(struct later_events *later, const struct latest *key)
{
    if (!later->sorted) {
        list_sort(&later->latest, compare_latest_first);
        list_keep_first_of_equals(&later->latest, compare_keys);
        later->sorted = true;
    }
    return list_find(&later->latest, key, compare_keys);
}

static struct latest *append(struct later_events *later, struct latest latest)
{
    struct latest *copy = arena_new(&later->arena, sizeof *copy);
    *copy = latest;
    list_append(&later->latest, copy);
    later->sorted = false;
    return copy;
}

void later_events_free(struct later_events *later)
{
    list_release(&later->latest);
    arena_free(&later->arena);
}

void later_events_watch(struct later_events *later, const struct event *event)
{
    later->watching = true;
    append(later, key_of_event(event, !event->adds));
}

static bool is_forget_of_watched(const struct later_events *later, const struct latest *forget)
{
    for (size_t i = 0; i < later->latest.count; i++) {
        const struct latest *opposite = later->latest.items[i];
        if (!opposite->relation || opposite->adds)
            continue;
        struct event add = {.relation = opposite->relation, opposite->id, opposite->user};
        struct latest keys[KEYS];
        list_overruling_keys(later->model, &add, keys);
        if (!key_order(forget, &keys[TARGET_FORGET]) || !key_order(forget, &keys[USER_FORGET]))
            return true;
    }
    return false;
}

void later_events_read_forgets(struct later_events *later, const struct batch *batch)
{
    for (size_t i = 0; i < batch->admin_commands.count; i++) {
        const struct admin_command *command = batch->admin_commands.items[i];
        for (int any_case = 0; command->kind == ADMIN_FORGET && any_case <= 1; any_case++) {
            struct latest key = {.id = command->id,
                                 .type = command->type->name,
                                 .any_case = any_case,
                                 .entry = command->entry};
            if (!later->watching || is_forget_of_watched(later, &key))
                append(later, key)->id = arena_string(&later->arena, key.id);
        }
    }
}

static void read_event(struct later_events *later, const struct event *event)
{
    struct latest key = key_of_event(event, event->adds);
    struct latest *latest = later->watching ? find(later, &key) : NULL;
    if (!later->watching && !event->adds) {
        key.id = arena_string(&later->arena, event->id);
        key.user = arena_string(&later->arena, event->user);
        latest = append(later, key);
    }
    if (latest)
        latest->entry = event->entry;
}

bool later_events_read(void *later, struct batch *batch, struct error *error)
{
    (void)error;
    for (size_t i = 0; i < batch->model->relations.count; i++)
        for (size_t j = 0; j < batch->relations[i].events.count; j++)
            read_event(later, batch->relations[i].events.items[j]);
    later_events_read_forgets(later, batch);
    return true;
}

bool later_events_overrule(struct later_events *later, const struct event *event)
{
    struct latest keys[KEYS];
    size_t count = list_overruling_keys(later->model, event, keys);
    for (size_t i = 0; i < count; i++) {
        const struct latest *latest = find(later, &keys[i]);
        if (latest && entry_id_compare(latest->entry, event->entry) > 0)
            return true;
    }
    return false;
}

void later_events_fold(struct later_events *later, struct event *first_add,
                       const struct event *next)
{
    if (!next->adds)
        first_add->adds = false;
    else if (!first_add->adds && !later_events_overrule(later, next))
        *first_add = *next;
}

/* Takes the next word of a description, without JSON's quotes and their escapes. */
static struct span take_word(const char **at)
{
    struct span word = {*at + strspn(*at, " \"\\"), 0};
    word.length = strcspn(word.bytes, " \"\\");
    *at = word.bytes + word.length;
    return word;
}

/* A dead letter may be malformed in any way, so it is not decoded as an event. Instead, each word
 * is tried as the field name of the next. */
bool forget_covers_dead_letter(const struct admin_command *forget, const struct model *model,
                               struct entry_id entry, const char *event)
{
    bool has_user = false;
    bool has_type = false;
    bool has_id = false;
    for (struct span name = take_word(&event); *event;) {
        struct span value = take_word(&event);
        has_user |= span_is(name, "user") && span_is(value, forget->id);
        has_id |= span_is(name, "id") && span_is(value, forget->id);
        has_type |= span_is(name, "type") && model_find_type(model, value) == forget->type;
        name = value;
    }
    return entry_id_compare(entry, forget->entry) < 0 &&
           ((has_type && has_id) || (has_user && !strcmp(forget->type->name, model->user_type)));
}
