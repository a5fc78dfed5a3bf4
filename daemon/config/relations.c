#include "config/relations.h"

#include "config/pairs.h"
#include "config/setting.h"
#include "config/views.h"
#include "model/order.h"

#include <inttypes.h>
#include <string.h>
#include <strings.h>

#define TARGETS(field) offsetof(struct target_table, field)
#define RELATION(field) offsetof(struct relation, field)

static const struct setting target_settings[] = {
    {"table", SETTING_NAME, TARGETS(name), "\"post\"", .required = true, .max = SQL_NAME_MAX},
    {"id", SETTING_NAME, TARGETS(id.name), "\"id\"", .max = SQL_NAME_MAX},
    {"counter", SETTING_NAME, TARGETS(counter.name), "\"like_count\"", .max = SQL_NAME_MAX},
    {"author", SETTING_NAME, TARGETS(author.name), "\"user_id\"", .max = SQL_NAME_MAX},
    {0},
};

static const struct setting relation_settings[] = {
    {"verb", SETTING_NAME, RELATION(verb), "\"like\"", .required = true, .max = WORD_MAX},
    {"type", SETTING_CUSTOM, .example = "\"post\"", .required = true},
    {"pairs", SETTING_GROUP, RELATION(pairs),
     "{ table = \"post_like\"; target = \"post_id\"; user = \"user_id\"; }", .required = true},
    {"targets", SETTING_GROUP, RELATION(targets), "{ table = \"post\"; counter = \"like_count\"; }",
     .members = target_settings},
    {"application_writes_keys", SETTING_BOOL, RELATION(owned), .example = "true"},
    {"count", .kind = SETTING_CUSTOM},
    {"flag", .kind = SETTING_CUSTOM},
    {"by_target", .kind = SETTING_CUSTOM},
    {"by_user", .kind = SETTING_CUSTOM},
    {0},
};

/* The file if it has this setting, else the default config. */
static struct source *source_for(const struct config *config, const char *name)
{
    return config_lookup(&config->file->tree, name) ? config->file : config->defaults;
}

static bool read_types(struct source *source, struct model *model, struct error *error)
{
    const config_setting_t *group = config_lookup(&source->tree, "types");
    if (!config_setting_is_group(group))
        return SOURCE_FAIL(source, group, error,
                           "types must be a group of codes, as in: types = { post = 1; };");
    for (int i = 0; i < config_setting_length(group); i++) {
        const config_setting_t *node = config_setting_get_elem(group, (unsigned)i);
        struct type *type = arena_new(&source->arena, sizeof *type);
        int64_t code = 0;
        type->name = config_setting_name(node);
        if (!setting_is_word(type->name) || !source_integer(source, node, &code) || code < 0)
            return SOURCE_FAIL(source, node, error,
                               "a type is a lower-case word with a number, as in: post = 1;");
        type->code = source_format(source, "%" PRId64, code);
        if (model_find_type(model, span_of(type->code)))
            return SOURCE_FAIL(source, node, error, "two types have the code %s: change one",
                               type->code);
        list_append(&model->types, type);
    }
    return true;
}

static bool read_type(struct source *source, const config_setting_t *node,
                      const struct config *config, struct relation *relation, struct error *error)
{
    const char *name = config_setting_get_string(node);
    if (!name)
        return SOURCE_FAIL(source, node, error, "type must be a name, as in: type = \"post\";");
    relation->type = model_find_type(&config->model, span_of(name));
    if (!relation->type && source == config->defaults)
        return SOURCE_FAIL(config->file, config_lookup(&config->file->tree, "types"), error,
                           "the default relations need the type %s: add it, or list relations of "
                           "your own",
                           name);
    if (!relation->type)
        return SOURCE_FAIL(source, node, error,
                           "unknown type \"%s\": give it a code, as in: types = { %s = 4; };", name,
                           name);
    return true;
}

static bool check_distinct(const struct relation *relation, const struct relation *other,
                           struct error *error)
{
    if (relation->type == other->type && (strcmp(relation->verb, other->verb) == 0 ||
                                          strcmp(relation->verb, other->undo_verb) == 0 ||
                                          strcmp(relation->undo_verb, other->verb) == 0))
        return FAIL(error, ERROR_INPUT, "%s: it takes the same events as \"%s %s\": keep one",
                    relation->origin, other->verb, other->type->name);
    const struct target_table *ours = &relation->targets;
    const struct target_table *theirs = &other->targets;
    if (ours->author.name && theirs->author.name && relation->owned != other->owned)
        return FAIL(error, ERROR_INPUT,
                    "%s: it shares the keys of likes received with \"%s %s\": give both the same "
                    "application_writes_keys",
                    relation->origin, other->verb, other->type->name);
    if (ours->counter.name && theirs->counter.name && strcmp(ours->name, theirs->name) == 0 &&
        strcasecmp(ours->counter.name, theirs->counter.name) == 0)
        return FAIL(error, ERROR_INPUT, "%s: it has the same counter as \"%s %s\": remove one",
                    relation->origin, other->verb, other->type->name);
    return pairs_check_apart(relation, other, error) || FAIL_WITHIN(error, "%s", relation->origin);
}

static bool read_relation(struct source *source, const config_setting_t *group,
                          struct config *config, struct error *error)
{
    struct model *model = &config->model;
    struct relation *relation = arena_new(&source->arena, sizeof *relation);
    relation->index = model->relations.count;
    relation->targets.id.name = "id";
    relation->id_rule.max = relation->user_rule.max = UINT64_MAX; /* as `init` would make them */
    list_append(&model->relations, relation);

    if (!config_setting_is_group(group))
        return SOURCE_FAIL(source, group, error, "a relation must be a group in { }");
    if (!settings_read(source, group, relation_settings, relation, error) ||
        !read_type(source, config_setting_get_member(group, "type"), config, relation, error))
        return false;
    if (!setting_is_word(relation->verb))
        return SOURCE_FAIL(source, group, error,
                           "verb must be a lower-case word, such as \"like\"");
    if (is_order_name(span_of(relation->verb)))
        return SOURCE_FAIL(source, group, error,
                           "likesync's tools use the verb \"%s\": choose another", relation->verb);
    relation->undo_verb = source_format(source, "un%s", relation->verb);
    relation->name = source_format(source, "%s:%s", relation->verb, relation->type->name);
    relation->origin = source_format(source, "%s: relation \"%s %s\"", source_place(source, group),
                                     relation->verb, relation->type->name);

    if (!pairs_read(source, config_setting_get_member(group, "pairs"), &relation->pairs, error))
        return false;
    for (size_t i = 0; i < relation->index; i++)
        if (!check_distinct(relation, model->relations.items[i], error))
            return false;
    return views_read(source, group, config, relation, error);
}

static bool check_user_type(struct config *config, struct error *error)
{
    const config_setting_t *node = config_lookup(&config->file->tree, "user_type");
    const struct type *type = model_find_type(&config->model, span_of(config->model.user_type));
    if (node && !type)
        return SOURCE_FAIL(config->file, node, error, "user_type must be one of the types");
    if (type)
        config->model.user_type = type->name;
    return true;
}

bool relations_read(struct config *config, struct error *error)
{
    if (!read_types(source_for(config, "types"), &config->model, error) ||
        !check_user_type(config, error))
        return false;

    struct source *source = source_for(config, "relations");
    const config_setting_t *list = config_lookup(&source->tree, "relations");
    if (!config_setting_is_list(list) || config_setting_length(list) == 0)
        return SOURCE_FAIL(source, list, error,
                           "relations must list at least one, as in: relations = ( { ... } );");
    for (int i = 0; i < config_setting_length(list); i++)
        if (!read_relation(source, config_setting_get_elem(list, (unsigned)i), config, error))
            return false;
    return views_read_received(source_for(config, "received"), config, error);
}

void relations_free(struct model *model)
{
    list_release(&model->relations);
    list_release(&model->types);
    list_release(&model->views);
}
