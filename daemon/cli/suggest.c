#include "cli/command.h"

#include "adopt/suggest/guess.h"

#include <stdio.h>

static bool print_config(struct survey *survey, const char *database, struct error *error)
{
    struct list drafts = guess_relations(survey);
    if (drafts.count == 0)
        return FAIL(error, ERROR_NO,
                    "no table in database %s looks like likes or follows: plain `likesync init` "
                    "creates the default tables",
                    database);
    struct text config = {0};
    guess_write(&config, &drafts);
    fputs(text_string(&config), stdout);
    text_free(&config);
    return true;
}

bool command_suggest(const struct invocation *invocation, struct error *error)
{
    if (invocation->flags & FLAG_PRINT)
        return FAIL(error, ERROR_INPUT, "init takes --print or --suggest, not both");
    struct db *db = db_new(invocation->config, DB_READER);
    struct survey survey = {0};
    bool ok = db_survey(db, &survey, error) &&
              print_config(&survey, invocation->config->mysql.database, error);
    arena_free(&survey.arena);
    db_free(db);
    return ok;
}
