/* Finds the foreign keys that remove a relation's pairs without likesync seeing it. It reads SHOW
 * CREATE TABLE, because MariaDB's information_schema hides a key's ON DELETE rule from a user who
 * only has grants on tables. A key is one line there:
 *
 *   CONSTRAINT `k` FOREIGN KEY (`user_id`) REFERENCES `member` (`id`) ON DELETE CASCADE */
#include "check/check.h"
#include "mysql/errors.h"
#include "mysql/sql.h"

#include <string.h>

/* Returns "" unless the line has both marks. */
static const char *between(struct arena *arena, const char *line, const char *from, const char *to)
{
    const char *start = strstr(line, from);
    const char *end = start ? strstr(start + strlen(from), to) : NULL;
    return end ? arena_copy(arena, start + strlen(from), (size_t)(end - start) - strlen(from)) : "";
}

static bool has_column(const char *columns, const struct table_info *table, const char *name)
{
    struct text quoted = {0};
    sql_add(&quoted, "%n", table_column(table, name)->name);
    bool found = strstr(columns, text_string(&quoted)) != NULL;
    text_free(&quoted);
    return found;
}

static void check_line(const struct relation *relation, const char *line, struct arena *arena,
                       struct findings *findings)
{
    const struct pair_table *pairs = &relation->pairs;
    const char *columns = between(arena, line, " FOREIGN KEY (", ") REFERENCES ");
    bool on_target = has_column(columns, &pairs->info, pairs->target.name);
    bool on_user = has_column(columns, &pairs->info, pairs->user.name);
    bool cascades = columns[0] && strstr(line, " ON DELETE CASCADE");
    bool sets_null = (on_target || on_user) && strstr(line, " ON DELETE SET NULL");
    /* A deleted target takes its counter along, and only its users' lists would still show it. */
    bool harmless = on_target && !relation->views[VIEW_BY_USER].name;
    if ((cascades || sets_null) && !harmless)
        findings_add(findings, FOUND_WARNING,
                     "table %s has a foreign key on %s with ON DELETE %s, so deleting a row of %s "
                     "removes pairs that the counters and the cache still count: run `likesync "
                     "forget` before such a delete, or `likesync reconcile --fix` after it",
                     pairs->name, columns, cascades ? "CASCADE" : "SET NULL",
                     between(arena, line, ") REFERENCES ", " ("));
}

bool db_check_cascades(struct db *db, const struct relation *relation, struct findings *findings,
                       struct error *error)
{
    sql_add(db_statement(db), "SHOW CREATE TABLE %n", relation->pairs.name);
    if (!db_run(db, error))
        return db_code_denies_access(db->code);
    struct arena arena = {0};
    char *rest = NULL;
    for (char *line = strtok_r(arena_string(&arena, db_row(db)[1]), "\n", &rest); line;
         line = strtok_r(NULL, "\n", &rest))
        check_line(relation, line, &arena, findings);
    arena_free(&arena);
    return true;
}
