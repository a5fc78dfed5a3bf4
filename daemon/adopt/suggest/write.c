/* Prints drafts as the `types` and `relations` of a config, with a comment on each guess. */
#include "adopt/suggest/draft.h"

#include <string.h>
#include <strings.h>

/* The types of etc/likesync.conf, in the order of their codes, with the prefixes of their keys. */
static const struct {
    const char *name, *key_prefix;
} default_types[] = {{"post", "POST"}, {"comment", "REVIEW"}, {"user", NULL}};

/* Adds text from the database as a quoted string. Control characters are escaped, so it stays on
 * one line and is safe in a comment too. */
static void add_string(struct text *out, const char *string)
{
    text_add(out, "\"");
    for (const unsigned char *at = (const unsigned char *)string; *at; at++) {
        if (*at < ' ' || *at == 0x7f)
            text_format(out, "\\x%02x", *at);
        else
            text_format(out, *at == '"' || *at == '\\' ? "\\%c" : "%c", *at);
    }
    text_add(out, "\"");
}

static void end_line(struct text *out, const char *why)
{
    text_format(out, "%s%s\n", why ? "  # guess: " : "", why ? why : "");
}

static void add_setting(struct text *out, const char *name, const char *value, const char *why)
{
    text_format(out, "      %s = ", name);
    add_string(out, value);
    text_add(out, ";");
    end_line(out, why);
}

static void add_column(struct text *out, const char *name, const struct choice *choice)
{
    if (choice->field)
        add_setting(out, name, choice->field->name, choice->why);
}

static void add_value(struct text *out, const char *name, const struct field *field,
                      const char *value)
{
    const char *digits = value + (value[0] == '-');
    text_format(out, "%s = ", name);
    if (field->info->collation[0] || !digits[0] || digits[strspn(digits, "0123456789")])
        add_string(out, value);
    else
        text_add(out, value);
    text_add(out, ";");
}

static void add_constants(struct text *out, const char *group, const struct list *choices)
{
    if (choices->count > 0)
        text_format(out, "      %s = {\n", group);
    for (size_t i = 0; i < choices->count; i++) {
        const struct choice *choice = choices->items[i];
        text_add(out, "        ");
        if (field_can_be_constant(choice->field)) {
            add_value(out, choice->field->name, choice->field, choice->value);
            end_line(out, choice->why);
        } else {
            text_add(out, "# A config cannot name ");
            add_string(out, choice->field->name);
            text_add(out, ": give that column a default.\n");
        }
    }
    text_add(out, choices->count > 0 ? "      };\n" : "");
}

static void add_table(struct text *out, const char *group, const struct surveyed_table *table,
                      bool written, const char *why)
{
    text_format(out, "    %s = {\n", group);
    if (written && strcasecmp(table->info.engine, "InnoDB") != 0)
        text_add(out, "      # This table has no transactions: convert it to InnoDB first.\n");
    add_setting(out, "table", table->info.name, why);
}

static void add_pairs(struct text *out, const struct draft *draft)
{
    add_table(out, "pairs", draft->table, true, NULL);
    add_column(out, "target", &draft->target);
    add_column(out, "user", &draft->user);
    const struct choice *time = &draft->time;
    add_column(out, "time", &(struct choice){time->field});
    if (time->value)
        add_setting(out, "time_unit", time->value, time->why);
    if (time->field && column_is(time->field->info, "datetime") && draft->survey->zone)
        add_setting(out, "time_zone", draft->survey->zone,
                    "the server's zone; remove it if the application writes UTC");
    const struct choice *status = &draft->status;
    if (status->field) {
        text_add(out, "      status = { column = ");
        add_string(out, status->field->name);
        text_add(out, ";");
        if (status->value) {
            add_value(out, " on", status->field, status->value);
            add_value(out, " off", status->field, draft->off);
        }
        text_add(out, " };");
        end_line(out, status->why);
    }
    add_constants(out, "where", &draft->where);
    add_constants(out, "insert", &draft->insert);
    text_add(out, "    };\n");
}

static void add_targets(struct text *out, const struct draft *draft)
{
    if (!draft->id.field) {
        text_add(out, "    # No table of targets was found, so any id is accepted.\n");
        return;
    }
    add_table(out, "targets", draft->link.table, draft->counter.field, draft->id.why);
    add_setting(out, "id", draft->id.field->name, NULL);
    add_column(out, "counter", &draft->counter);
    add_column(out, "author", &draft->author);
    text_add(out, "    };\n");
}

/* The type's code in etc/likesync.conf, or 0 if it is not there. */
static size_t default_code(const char *type)
{
    for (size_t i = 0; i < COUNT_OF(default_types); i++)
        if (strcmp(type, default_types[i].name) == 0)
            return i + 1;
    return 0;
}

static void add_views(struct text *out, const struct draft *draft)
{
    size_t code = default_code(draft->type);
    const char *key_prefix =
        code && strcmp(draft->name, "like") == 0 ? default_types[code - 1].key_prefix : NULL;
    const char *sorted = draft->time.field ? " sorted = true;" : "";
    /* The separator between two ids must not occur in them, and a UUID has dashes. */
    bool text_ids =
        draft->target.field->info->collation[0] || draft->user.field->info->collation[0];
    if (strcmp(draft->name, "follow") == 0)
        text_format(out,
                    "    by_target = { key = \"follower:{code}:{id}\";%s };\n"
                    "    by_user   = { key = \"followee:{user}:{code}\";%s };\n",
                    sorted, sorted);
    else if (key_prefix)
        text_format(out,
                    "    count = { key = \"%sID:{id}\"; };\n"
                    "    flag  = { key = \"%s_USERID:{id}%c{user}\"; };\n",
                    key_prefix, key_prefix, text_ids ? ':' : '-');
    else
        text_format(out,
                    "    count = { key = \"%s_count:{type}:{id}\"; };\n"
                    "    flag  = { key = \"%s_flag:{type}:{id}:{user}\"; };\n",
                    draft->name, draft->name);
}

static void add_types(struct text *out, const struct list *drafts)
{
    size_t last_code = COUNT_OF(default_types);
    text_add(out, "types = {");
    for (size_t i = 0; i < drafts->count; i++) {
        const char *type = ((const struct draft *)drafts->items[i])->type;
        size_t first = 0;
        while (strcmp(((const struct draft *)drafts->items[first])->type, type) != 0)
            first++;
        if (first == i)
            text_format(out, " %s = %zu;", type,
                        default_code(type) ? default_code(type) : ++last_code);
    }
    text_add(out, " };\n");
}

void guess_write(struct text *config, const struct list *drafts)
{
    text_add(config, "\n# From `likesync init --suggest`. Read each guess, then run `likesync "
                     "init`.\n# The types' codes and the keys' names are yours to choose.\n\n");
    if (((const struct draft *)drafts->items[0])->survey->mixed_case_ids) {
        text_add(config, "mixed_case_ids = true;");
        end_line(config, "ids have capitals, and the application spells each id one way");
    }
    add_types(config, drafts);
    text_add(config, "\nrelations = (\n");
    for (size_t i = 0; i < drafts->count; i++) {
        const struct draft *draft = drafts->items[i];
        text_format(config, "  {\n    verb = \"%s\"; type = \"%s\";", draft->name, draft->type);
        end_line(config, draft->why);
        add_pairs(config, draft);
        add_targets(config, draft);
        add_views(config, draft);
        text_add(config, i + 1 < drafts->count ? "  },\n" : "  }\n");
    }
    text_add(config, ");\n");
}
