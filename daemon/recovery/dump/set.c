/* SET, for the time zone, for what a backslash means, and for the pledges that it makes and keeps.
 * Dump tools change the first two around each trigger and event, and restore them from a user
 * variable. */
#include "recovery/dump/statements.h"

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

static struct saved_modes *find_saved(struct reader *reader, const struct name *variable)
{
    for (size_t i = 0; i < MIN(reader->saved_count, SAVED_MODES_MAX); i++)
        if (strcasecmp(reader->saved[i].variable.text, variable->text) == 0)
            return &reader->saved[i];
    return NULL;
}

static void save_modes(struct reader *reader, const struct name *variable)
{
    struct saved_modes *saved = find_saved(reader, variable);
    if (!saved)
        saved = &reader->saved[reader->saved_count++ % SAVED_MODES_MAX];
    *saved = (struct saved_modes){*variable, reader->modes};
}

/* A named zone other than UTC has no fixed offset. */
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

/* Reads the right side of an assignment, as if it were meant for each of the modes. `source` gets
 * the variable that it starts with, also in HeidiSQL's IFNULL(@OLD_SQL_MODE, ''). */
static bool read_value(struct reader *reader, struct modes *modes, struct variable *source)
{
    struct lexer *lexer = &reader->lexer;
    if (syntax_is_string(lexer)) {
        modes->has_zone = parse_zone(lexer->text, &modes->zone_minutes);
        modes->backslash_is_plain = has_mode(lexer->text, "NO_BACKSLASH_ESCAPES");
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
    struct modes modes = {0};
    if (!read_value(reader, &modes, &source))
        return false;

    if (source.scope == SCOPE_USER) {
        const struct saved_modes *saved = find_saved(reader, &source.name);
        modes = saved ? saved->modes : modes;
        pledges_read_variable(&reader->pledges, source.name.text);
    } else if (source.scope == SCOPE_SESSION) {
        modes = reader->modes;
    }

    if (target->scope == SCOPE_USER) {
        pledges_set_variable(&reader->pledges, target->name.text, reader->line);
        if (is_setting(&source, "time_zone") || is_setting(&source, "sql_mode"))
            save_modes(reader, &target->name);
    } else if (is_setting(target, "time_zone")) {
        reader->modes.has_zone = modes.has_zone;
        reader->modes.zone_minutes = modes.zone_minutes;
    } else if (is_setting(target, "sql_mode")) {
        reader->modes.backslash_is_plain = modes.backslash_is_plain;
    } else if (is_setting(target, "autocommit") && turns_off) {
        pledges_make(&reader->pledges, PLEDGE_COMMIT, reader->line);
    } else if (is_setting(target, "autocommit")) {
        pledges_keep(&reader->pledges, PLEDGE_COMMIT);
    }
    return true;
}

bool statement_set(struct reader *reader)
{
    struct lexer *lexer = &reader->lexer;
    do {
        struct variable target = {0};
        if (!read_variable(lexer, &target))
            return false;
        syntax_accept_symbol(lexer, ':');
        if (syntax_accept_symbol(lexer, '=') ? !read_assignment(reader, &target)
                                             : !syntax_skip_item(lexer))
            return false;
    } while (syntax_accept_symbol(lexer, ','));
    lexer->backslash_is_plain = reader->modes.backslash_is_plain;
    return true;
}
