#include "model/order.h"

#include <string.h>

const char *order_kind_name(enum order_kind kind)
{
    static const char *const names[] = {
        [ORDER_RECOUNT] = "recount", [ORDER_PRUNE] = "prune", [ORDER_FORGET] = "forget"};
    return names[kind];
}

static enum order_kind find_kind(struct span op)
{
    enum order_kind kind = 0;
    while (kind < ORDER_KINDS && !span_is_any_case(op, order_kind_name(kind)))
        kind++;
    return kind;
}

bool is_order_name(struct span op)
{
    return find_kind(op) < ORDER_KINDS;
}

static bool is_user_type(const struct model *model, const struct type *type)
{
    return strcmp(type->name, model->user_type) == 0;
}

/* The id must be good for at least one column that may hold it. */
static bool read_forget(const struct model *model, const struct fields *fields, struct arena *arena,
                        struct order *order, struct error *error)
{
    error_set(error, ERROR_INPUT, "no relation has the type %s", order->type->name);
    for (size_t i = 0; i < model->relations.count; i++) {
        const struct relation *relation = model->relations.items[i];
        if ((relation->type == order->type &&
             field_read_id("id", &relation->id_rule, fields->id, arena, &order->id, error)) ||
            (is_user_type(model, order->type) &&
             field_read_id("id", &relation->user_rule, fields->id, arena, &order->id, error)))
            return true;
    }
    return false;
}

static bool read_least(struct span value, int64_t *least, struct error *error)
{
    uint64_t number = 0;
    bool keeps = span_is(value, "counter");
    if (value.bytes && !keeps && !span_to_number(value, INT64_MAX, &number))
        return FAIL(error, ERROR_INPUT, "likesync_least must be a count");
    *least = keeps ? LEAST_COUNTER : (int64_t)number;
    return true;
}

bool order_decode(const struct model *model, struct entry_id entry, const struct fields *fields,
                  struct arena *arena, struct order *order, struct error *error)
{
    *order = (struct order){entry, find_kind(fields->op), fields->type};
    if (order->kind == ORDER_FORGET)
        return read_forget(model, fields, arena, order, error);
    for (size_t i = 0; i < model->relations.count; i++) {
        const struct relation *relation = model->relations.items[i];
        if (relation->type == order->type && span_is(fields->verb, relation->verb))
            order->relation = relation;
    }
    if (!order->relation)
        return FAIL(error, ERROR_INPUT, "likesync_verb is not a verb of any relation on type %s",
                    order->type->name);
    return field_read_id("id", &order->relation->id_rule, fields->id, arena, &order->id, error) &&
           read_least(fields->least, &order->least, error);
}

bool order_names_target(const struct order *order, const struct relation *relation)
{
    if (order->relation)
        return order->relation == relation;
    return order->type == relation->type && id_is_valid(&relation->id_rule, span_of(order->id));
}

bool order_names_user(const struct order *order, const struct model *model,
                      const struct relation *relation)
{
    return order->kind == ORDER_FORGET && is_user_type(model, order->type) &&
           id_is_valid(&relation->user_rule, span_of(order->id));
}

/* Takes a word of a description, without the quotes of JSON and the escapes that those get. */
static struct span take_word(const char **at)
{
    struct span word = {*at + strspn(*at, " \"\\"), 0};
    word.length = strcspn(word.bytes, " \"\\");
    *at = word.bytes + word.length;
    return word;
}

/* The event may be malformed in any way, so each word counts as a name for the next. */
bool order_forgets_letter(const struct order *order, const struct model *model,
                          struct entry_id entry, const char *event)
{
    bool has_user = false;
    bool has_type = false;
    bool has_id = false;
    for (struct span name = take_word(&event); *event;) {
        struct span value = take_word(&event);
        has_user = has_user || (span_is(name, "user") && span_is(value, order->id));
        has_id = has_id || (span_is(name, "id") && span_is(value, order->id));
        has_type =
            has_type || (span_is(name, "type") && model_find_type(model, value) == order->type);
        name = value;
    }
    return entry_id_compare(entry, order->entry) < 0 &&
           ((has_type && has_id) || (has_user && is_user_type(model, order->type)));
}

int order_compare(const void *a, const void *b)
{
    const struct order *left = *(void *const *)a;
    const struct order *right = *(void *const *)b;
    int order = strcmp(left->type->name, right->type->name);
    return order ? order : id_compare(left->id, right->id);
}
