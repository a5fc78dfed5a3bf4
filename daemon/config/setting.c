#include "config/setting.h"

#include "base/clock.h"

#include <inttypes.h>
#include <string.h>

bool setting_is_word(const char *text)
{
    return text[0] >= 'a' && text[0] <= 'z' && strlen(text) <= WORD_MAX &&
           !text[strspn(text, "abcdefghijklmnopqrstuvwxyz0123456789_")];
}

static bool read_name(const struct setting *setting, const char *value, const char **field)
{
    if (!value || !value[0] || strlen(value) > (size_t)setting->max)
        return false;
    for (const char *c = value; *c; c++)
        if ((unsigned char)*c < ' ')
            return false;
    *field = value;
    return true;
}

static bool in_range(const struct setting *setting, int64_t value)
{
    return value >= setting->min && value <= setting->max;
}

static bool read_duration(const struct setting *setting, const char *value, int64_t *field)
{
    for (const struct duration_word *word = setting->words; value && word && word->word; word++) {
        if (strcmp(value, word->word) == 0) {
            *field = word->ms;
            return true;
        }
    }
    return value && duration_parse(value, field) && in_range(setting, *field);
}

static bool read_choice(const struct setting *setting, const char *value, const char **field)
{
    const char *const *choice = setting->choices;
    while (*choice && (!value || strcmp(*choice, value) != 0))
        choice++;
    *field = *choice;
    return *choice != NULL;
}

/* Returns false if the node is not what the setting takes. */
static bool read_value(struct source *source, const config_setting_t *node,
                       const struct setting *setting, void *field)
{
    const char *string = config_setting_get_string(node);
    switch (setting->kind) {
    case SETTING_STRING:
        *(const char **)field = string;
        return string != NULL;
    case SETTING_NAME:
        return read_name(setting, string, field);
    case SETTING_NUMBER:
        return source_integer(source, node, field) && in_range(setting, *(int64_t *)field);
    case SETTING_DURATION:
        return read_duration(setting, string, field);
    case SETTING_CHOICE:
        return read_choice(setting, string, field);
    case SETTING_VALUE:
        *(const char **)field = source_value(source, node);
        return *(const char **)field != NULL;
    case SETTING_BOOL:
        *(bool *)field = config_setting_get_bool(node);
        return config_setting_type(node) == CONFIG_TYPE_BOOL;
    case SETTING_GROUP:
        return config_setting_is_group(node);
    case SETTING_CUSTOM:
        break;
    }
    return true;
}

static void describe(const struct setting *setting, struct text *text)
{
    switch (setting->kind) {
    case SETTING_STRING:
        text_add(text, "a string in double quotes");
        break;
    case SETTING_NAME:
        text_format(text, "a string of 1 to %" PRId64 " bytes in double quotes", setting->max);
        break;
    case SETTING_NUMBER:
        text_format(text, "a whole number from %" PRId64 " to %" PRId64 ", without quotes",
                    setting->min, setting->max);
        break;
    case SETTING_DURATION:
        text_format(text, DURATION_HELP ", in double quotes, from %s to %s",
                    duration_of(setting->min).text, duration_of(setting->max).text);
        for (const struct duration_word *word = setting->words; word && word->word; word++)
            text_format(text, ", or \"%s\"", word->word);
        break;
    case SETTING_CHOICE:
        for (const char *const *choice = setting->choices; *choice; choice++)
            text_format(text, "%s\"%s\"", choice > setting->choices ? " or " : "", *choice);
        break;
    case SETTING_VALUE:
        text_add(text, "a whole number, or a string in double quotes");
        break;
    case SETTING_BOOL:
        text_add(text, "true or false, without quotes");
        break;
    case SETTING_GROUP:
    case SETTING_CUSTOM:
        text_add(text, "a group in { }");
        break;
    }
}

static bool fail_value(struct source *source, const config_setting_t *node,
                       const struct setting *setting, struct error *error)
{
    struct text wanted = {0};
    describe(setting, &wanted);
    (void)SOURCE_FAIL(source, node, error, "%s must be %s, as in: %s = %s;", setting->name,
                      text_string(&wanted), setting->name, setting->example);
    text_free(&wanted);
    return false;
}

static bool fail_unknown(struct source *source, const config_setting_t *node,
                         const struct setting *table, struct error *error)
{
    struct text names = {0};
    for (const struct setting *setting = table; setting->name; setting++)
        text_join(&names, ", ", setting->name);
    (void)SOURCE_FAIL(source, node, error, "unknown setting \"%s\": use one of %s",
                      config_setting_name(node), text_string(&names));
    text_free(&names);
    return false;
}

/* NOLINTNEXTLINE(misc-no-recursion): only as deep as the tables nest */
bool settings_read(struct source *source, const config_setting_t *group,
                   const struct setting *table, void *into, struct error *error)
{
    for (int i = 0; i < config_setting_length(group); i++) {
        const config_setting_t *node = config_setting_get_elem(group, (unsigned)i);
        const struct setting *setting = table;
        while (setting->name && strcmp(setting->name, config_setting_name(node)) != 0)
            setting++;
        if (!setting->name)
            return fail_unknown(source, node, table, error);
        void *field = (char *)into + setting->offset;
        if (!read_value(source, node, setting, field))
            return fail_value(source, node, setting, error);
        if (setting->members && !settings_read(source, node, setting->members, field, error))
            return false;
    }
    for (const struct setting *setting = table; setting->name; setting++)
        if (setting->required && !config_setting_get_member(group, setting->name))
            return SOURCE_FAIL(source, group, error, "%s is missing: add %s = %s;", setting->name,
                               setting->name, setting->example);
    return true;
}
