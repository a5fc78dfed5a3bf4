#include "cli/command.h"

#include "mysql/ddl.h"
#include "mysql/schema.h"
#include "redis/install.h"

#include <stdio.h>

static void print_sql(const struct model *model)
{
    struct arena arena = {0};
    struct list statements = {0};
    ddl_list(model, &arena, &statements);
    for (size_t i = 0; i < statements.count; i++)
        printf("%s%s;\n", i > 0 ? "\n" : "", ((const struct ddl *)statements.items[i])->sql);
    list_release(&statements);
    arena_free(&arena);
}

static bool set_up_mysql(struct config *config, struct error *error)
{
    struct db *db = db_new(config, DB_READER);
    struct text created = {0};
    bool ok = db_create_tables(db, &created, error);
    if (created.length > 0)
        printf("MySQL: created %s\n", text_string(&created));
    ok = ok && db_bind(db, config, error);
    if (ok && created.length == 0)
        puts("MySQL: every table is there");
    text_free(&created);
    db_free(db);
    return ok;
}

static bool set_up_redis(const struct config *config, struct error *error)
{
    struct redis *redis = redis_new(config);
    bool in_force = false;
    bool ok = redis_check_database(redis, error) && redis_install_library(redis, error) &&
              redis_install_settings(redis, "", &in_force, error);
    if (ok && in_force)
        printf("Redis: the functions are installed for %s\n", config->stream);
    else if (ok)
        puts("Redis: a daemon is running with other settings: restart it to bring in these");
    redis_free(redis);
    return ok;
}

bool command_init(const struct invocation *invocation, struct error *error)
{
    if (invocation->flags & FLAG_SUGGEST)
        return command_suggest(invocation, error);
    if (invocation->flags & FLAG_PRINT) {
        print_sql(&invocation->config->model);
        return true;
    }
    return set_up_mysql(invocation->config, error) && set_up_redis(invocation->config, error);
}
