/* Reads SET statements. It follows NAMES, time_zone and NO_BACKSLASH_ESCAPES in sql_mode, which
 * change what a value means, and tells the truncation check about autocommit and saved settings.
 * Dump tools change time_zone and sql_mode around each trigger and event, and restore them from a
 * user variable, so those variables are followed too. */
#include "recovery/dump/parser.h"

#include <stdlib.h>
#include <string.h>
#include <strings.h>

enum scope { SCOPE_NONE, SCOPE_USER, SCOPE_SESSION, SCOPE_GLOBAL };

struct variable {
    enum scope scope;
    struct name name;
};

static bool is_setting(const struct variable *variable, const char *name)
{
    return variable->scope == SCOPE_SESSION && strcasecmp(variable->name.text, name) == 0;
}

/* Reads x, SESSION x, @@x, @@session.x or @x. */
static bool read_variable(struct lexer *lexer, struct variable *variable)
{
    variable->scope = SCOPE_SESSION;
    if (syntax_accept_symbol(lexer, '@') && !syntax_accept_symbol(lexer, '@'))
        variable->scope = SCOPE_USER;
    else if (syntax_accept(lexer, "GLOBAL PERSIST PERSIST_ONLY"))
        variable->scope = SCOPE_GLOBAL;
    else
        syntax_accept(lexer, "SESSION LOCAL");
    syntax_accept_symbol(lexer, '.');
    if (syntax_is_name(lexer))
        return syntax_read_name(lexer, &variable->name);
    variable->scope = SCOPE_NONE;
    return true;
}

static struct saved_settings *find_saved(struct reader *reader, const struct name *variable)
{
    for (size_t i = 0; i < MIN(reader->saved_count, SAVED_SETTINGS_MAX); i++)
        if (strcasecmp(reader->saved[i].variable.text, variable->text) == 0)
            return &reader->saved[i];
    return NULL;
}

static void save_settings(struct reader *reader, const struct name *variable)
{
    struct saved_settings *saved = find_saved(reader, variable);
    if (!saved)
        saved = &reader->saved[reader->saved_count++ % SAVED_SETTINGS_MAX];
    *saved = (struct saved_settings){*variable, reader->settings};
}

/* Parses "UTC" or "+08:00". Returns false for any other named zone, which has no fixed offset. */
static bool parse_zone(const char *text, int *minutes)
{
    if (strcasecmp(text, "UTC") == 0 || strcasecmp(text, "Etc/UTC") == 0 ||
        strcasecmp(text, "GMT") == 0)
        return true;
    if (text[0] != '+' && text[0] != '-')
        return false;
    char *rest = NULL;
    unsigned long hour = strtoul(text + 1, &rest, 10);
    if (*rest != ':')
        return false;
    unsigned long minute = strtoul(rest + 1, &rest, 10);
    if (*rest || hour > 14 || minute > 59)
        return false;
    *minutes = (int)(hour * 60 + minute) * (text[0] == '-' ? -1 : 1);
    return true;
}

static bool has_mode(const char *list, const char *mode)
{
    for (; *list; list++)
        if (strncasecmp(list, mode, strlen(mode)) == 0)
            return true;
    return false;
}

/* Reads the right side of an assignment. A string is parsed both as a time zone and as a sql_mode,
 * and the caller uses the one that applies. `source` gets the variable that the value starts with,
 * also inside HeidiSQL's IFNULL(@OLD_SQL_MODE, ''). */
static bool read_value(struct reader *reader, struct session_settings *settings,
                       struct variable *source)
{
    struct lexer *lexer = &reader->lexer;
    if (lexer->kind == TOKEN_STRING) {
        settings->has_zone = parse_zone(lexer->text, &settings->zone_minutes);
        settings->no_backslash_escapes = has_mode(lexer->text, "NO_BACKSLASH_ESCAPES");
    }
    bool in_call = syntax_accept(lexer, "IFNULL COALESCE") && syntax_accept_symbol(lexer, '(');
    if (syntax_is_symbol(lexer, '@') && !read_variable(lexer, source))
        return false;
    do {
        if (!syntax_skip_item(lexer))
            return false;
    } while (in_call && syntax_accept_symbol(lexer, ','));
    return !in_call || syntax_expect_symbol(lexer, ')');
}

static bool read_assignment(struct reader *reader, const struct variable *target)
{
    struct lexer *lexer = &reader->lexer;
    bool turns_off = span_is(lexer_span(lexer), "0") || syntax_is(lexer, "OFF FALSE");
    struct variable source = {0};
    struct session_settings settings = {0};
    if (!read_value(reader, &settings, &source))
        return false;

    if (source.scope == SCOPE_USER) {
        const struct saved_settings *saved = find_saved(reader, &source.name);
        settings = saved ? saved->settings : settings;
        truncation_check_variable(&reader->truncation, source.name.text, 0);
    } else if (source.scope == SCOPE_SESSION) {
        settings = reader->settings;
    }

    if (target->scope == SCOPE_USER) {
        truncation_check_variable(&reader->truncation, target->name.text, reader->line);
        if (is_setting(&source, "time_zone") || is_setting(&source, "sql_mode"))
            save_settings(reader, &target->name);
    } else if (is_setting(target, "time_zone")) {
        reader->settings.has_zone = settings.has_zone;
        reader->settings.zone_minutes = settings.zone_minutes;
    } else if (is_setting(target, "sql_mode")) {
        reader->settings.no_backslash_escapes = settings.no_backslash_escapes;
    } else if (is_setting(target, "autocommit")) {
        reader->truncation.open_since[CLOSER_COMMIT] = turns_off ? reader->line : 0;
    }
    return true;
}

void reader_set_charset(struct reader *reader, const char *name)
{
    if (!name[0] || strncasecmp(name, "utf8", 4) == 0 || strcasecmp(name, "DEFAULT") == 0)
        name = DUMP_UTF8;
    reader->charset = name_of(span_of(strcasecmp(name, DUMP_BINARY) == 0 ? DUMP_BINARY : name));
}

bool statement_set(struct reader *reader)
{
    struct lexer *lexer = &reader->lexer;
    do {
        struct variable target = {0};
        if (!read_variable(lexer, &target))
            return false;
        if (is_setting(&target, "NAMES"))
            reader_set_charset(reader, lexer->text);
        syntax_accept_symbol(lexer, ':');
        if (syntax_accept_symbol(lexer, '=') ? !read_assignment(reader, &target)
                                             : !syntax_skip_item(lexer))
            return false;
    } while (syntax_accept_symbol(lexer, ','));
    lexer->no_backslash_escapes = reader->settings.no_backslash_escapes;
    return true;
}
