#include "model/relation.h"

#include <strings.h>

struct column column_of(const struct column_info *info)
{
    return (struct column){info->name, !column_integer_max(info) && !column_is(info, "bit")};
}

const struct constant *constant_find(const struct list *constants, const char *column)
{
    for (size_t i = 0; i < constants->count; i++) {
        const struct constant *constant = constants->items[i];
        if (strcasecmp(constant->column.name, column) == 0)
            return constant;
    }
    return NULL;
}

const struct type *model_find_type(const struct model *model, struct span name)
{
    for (size_t i = 0; i < model->types.count; i++) {
        const struct type *type = model->types.items[i];
        if (span_is_any_case(name, type->name) || span_is(name, type->code))
            return type;
    }
    return NULL;
}

const struct view *model_find_view(const struct model *model, struct span name)
{
    for (size_t i = 0; i < model->views.count; i++) {
        const struct view *view = model->views.items[i];
        if (span_is(name, view->name))
            return view;
    }
    return NULL;
}

bool model_has_owned_keys(const struct model *model)
{
    for (size_t i = 0; i < model->views.count; i++)
        if (((const struct view *)model->views.items[i])->owned)
            return true;
    return false;
}

const char *view_kind_name(enum view_kind kind)
{
    static const char *const names[] = {
        [VIEW_COUNT] = "count",     [VIEW_FLAG] = "flag",         [VIEW_BY_TARGET] = "by_target",
        [VIEW_BY_USER] = "by_user", [VIEW_RECEIVED] = "received",
    };
    return names[kind];
}

bool view_is_set(const struct view *view)
{
    return view->kind == VIEW_BY_TARGET || view->kind == VIEW_BY_USER;
}

const struct id_rule *view_subject_rule(const struct view *view)
{
    bool by_user = view->kind == VIEW_BY_USER || view->kind == VIEW_RECEIVED;
    return by_user ? &view->relation->user_rule : &view->relation->id_rule;
}

const struct id_rule *view_member_rule(const struct view *view)
{
    return view->kind == VIEW_BY_USER ? &view->relation->id_rule : &view->relation->user_rule;
}

bool relation_is_held(const struct relation *relation, const bool *adopted)
{
    for (size_t kind = 0; kind < RELATION_VIEWS; kind++)
        if (relation->views[kind].name && !adopted[relation->views[kind].index])
            return true;
    return false;
}
