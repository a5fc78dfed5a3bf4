#include "tools/forget.h"

#include "mysql/dead_letters.h"
#include "redis/adoption.h"
#include "redis/stream.h"
#include "tools/tool.h"

struct forget {
    struct tool tool;
    struct order order;
    struct arena arena;
};

static bool decode(struct forget *forget, const char *type, const char *id, struct error *error)
{
    const struct model *model = forget->tool.model;
    const struct span words[] = {span_of("op"),   span_of(order_kind_name(ORDER_FORGET)),
                                 span_of("type"), span_of(type),
                                 span_of("id"),   span_of(id)};
    struct entry entry = {.fields = words, .field_count = COUNT_OF(words)};
    struct fields fields;
    return fields_read(model, &entry, &fields, error) &&
           order_decode(model, entry.id, &fields, &forget->arena, &forget->order, error);
}

/* What stayed in such keys would come back with their import. */
static bool check_imported(struct forget *forget, struct error *error)
{
    const struct model *model = forget->tool.model;
    for (size_t i = 0; i < model->relations.count; i++) {
        const struct relation *relation = model->relations.items[i];
        bool held = false;
        if ((order_names_target(&forget->order, relation) ||
             order_names_user(&forget->order, model, relation)) &&
            !redis_is_held(forget->tool.redis, relation, &held, error))
            return false;
        if (held)
            return FAIL(error, ERROR_NO,
                        "%s has keys that MySQL may lack: run `likesync import` first",
                        relation->name);
    }
    return true;
}

static bool give_order(void *context, struct error *error)
{
    struct forget *forget = context;
    struct tool *tool = &forget->tool;
    void *id = arena_string(&forget->arena, forget->order.id);
    struct entry_id entry = {0};
    return check_imported(forget, error) &&
           redis_append_orders(tool->redis, ORDER_FORGET, forget->order.type, "",
                               &(struct list){&id, .count = 1}, &entry, error) &&
           tool_wait(tool, error) && db_require_no_dead_letter(tool->db, entry, error);
}

bool forget_run(struct config *config, const char *type, const char *id, struct error *error)
{
    struct forget forget = {tool_new(config)};
    bool ok = tool_open(&forget.tool, error) && decode(&forget, type, id, error) &&
              tool_lead(&forget.tool, give_order, &forget, error);
    arena_free(&forget.arena);
    tool_free(&forget.tool);
    return ok;
}
