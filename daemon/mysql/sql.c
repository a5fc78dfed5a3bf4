#include "mysql/sql.h"

#include "base/clock.h"
#include "model/indexes.h"

#include <assert.h>
#include <stdarg.h>
#include <string.h>

enum { JOIN_FROM = 10 }; /* pairs */

static void add_quoted(struct text *sql, const char *quote, const char *text)
{
    text_add(sql, quote);
    for (const char *found = NULL; (found = strchr(text, *quote)); text = found + 1) {
        text_add_span(sql, (struct span){text, (size_t)(found - text) + 1});
        text_add(sql, quote);
    }
    text_add(sql, text);
    text_add(sql, quote);
}

/* MySQL compares a string with a number as doubles, which loses the index, and digits above 2^53.
 */
static void add_value(struct text *sql, const struct column *column, const char *value)
{
    if (!column->is_text && value[0] && !value[strspn(value, "0123456789")])
        text_add(sql, value);
    else
        add_quoted(sql, "'", value);
}

void sql_add(struct text *sql, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    for (const char *mark = NULL; (mark = strchr(format, '%')); format = mark + 2) {
        text_add_span(sql, (struct span){format, (size_t)(mark - format)});
        if (mark[1] == 'd') {
            text_add_number(sql, va_arg(args, int64_t));
        } else if (mark[1] == 'v') {
            const struct column *column = va_arg(args, const struct column *);
            add_value(sql, column, va_arg(args, const char *));
        } else {
            assert(mark[1] == 'n' || mark[1] == 's');
            add_quoted(sql, mark[1] == 'n' ? "`" : "'", va_arg(args, const char *));
        }
    }
    va_end(args);
    text_add(sql, format);
}

void sql_add_ids(struct text *sql, const struct column *column, const struct list *tallies)
{
    sql_add(sql, "%n IN (", column->name);
    for (size_t i = 0; i < tallies->count; i++) {
        const struct tally *tally = tallies->items[i];
        sql_add(sql, i > 0 ? ",%v" : "%v", column, tally->id);
    }
    sql_add(sql, ")");
}

void sql_add_row_keys(struct text *sql, const struct list *keys)
{
    for (size_t i = 0; i < keys->count; i++) {
        const struct row_key *key = keys->items[i];
        sql_add(sql, i > 0 ? ",%v" : "(%v", &key->cache->id, key->id);
    }
    sql_add(sql, ")");
}

/* For values that are longer than a prefix index, MySQL 9.6 reads the whole table, unless they come
 * with LIKE. No id has a double quote, so that can be the escape. */
void sql_add_row_match(struct text *sql, const struct list *keys)
{
    const struct row_cache *cache = ((const struct row_key *)keys->items[0])->cache;
    if (!index_has_part_of(&cache->info, cache->id.name)) {
        sql_add(sql, "%n IN ", cache->id.name);
        sql_add_row_keys(sql, keys);
        return;
    }
    struct text pattern = {0};
    for (size_t i = 0; i < keys->count; i++) {
        text_clear(&pattern);
        for (const char *c = ((const struct row_key *)keys->items[i])->id; *c; c++) {
            text_add(&pattern, *c == '%' || *c == '_' ? "\"" : "");
            text_add_span(&pattern, (struct span){c, 1});
        }
        sql_add(sql, i > 0 ? " OR " : "(");
        sql_add(sql, "%n LIKE %s ESCAPE '\"'", cache->id.name, text_string(&pattern));
    }
    sql_add(sql, ")");
    text_free(&pattern);
}

void sql_add_own_rows(struct text *sql, const struct pair_table *table)
{
    for (size_t i = 0; i < table->where.count; i++) {
        const struct constant *constant = table->where.items[i];
        sql_add(sql, "%n = %v AND ", constant->column.name, &constant->column, constant->value);
    }
}

void sql_add_holds(struct text *sql, const struct status *status)
{
    const struct column *column = &status->column;
    if (!column->name)
        sql_add(sql, "1");
    else if (status->is_time)
        sql_add(sql, "%n IS NULL", column->name);
    else /* A row that was never cancelled may have NULL there. */
        sql_add(sql, strcmp(status->on, "0") == 0 ? "COALESCE(%n, 0) = %v" : "%n = %v",
                column->name, column, status->on);
}

void sql_add_held_rows(struct text *sql, const struct pair_table *table)
{
    sql_add_own_rows(sql, table);
    if (!table->status.column.name)
        return;
    sql_add_holds(sql, &table->status);
    sql_add(sql, " AND ");
}

void sql_add_status(struct text *sql, const struct status *status, bool on)
{
    if (status->is_time)
        sql_add(sql, on ? "%n = NULL" : "%n = NOW()", status->column.name);
    else
        sql_add(sql, "%n = %v", status->column.name, &status->column,
                on ? status->on : status->off);
}

void sql_add_count(struct text *sql, const struct pair_table *table, const struct column *member)
{
    sql_add(sql, table->unique ? "COUNT(%n)" : "COUNT(DISTINCT %n)", member->name);
}

void sql_add_rows_of_target(struct text *sql, const struct relation *relation)
{
    sql_add(sql, " FROM %n p WHERE ", relation->pairs.name);
    sql_add_held_rows(sql, &relation->pairs);
    sql_add(sql, "p.%n = t.%n", relation->pairs.target.name, relation->targets.id.name);
}

/* One term for each target. On MariaDB, (a, b) IN (...) is over ten times slower in a DELETE. */
void sql_add_pairs(struct text *sql, const struct pair_table *table, const struct list *pairs)
{
    const char *id = NULL;
    for (size_t i = 0; i < pairs->count; i++) {
        const struct pair *pair = pairs->items[i];
        if (id && strcmp(id, pair->id) == 0) {
            sql_add(sql, ",%v", &table->user, pair->user);
            continue;
        }
        sql_add(sql, id ? ") OR " : "(");
        sql_add(sql, "%n=%v AND %n IN (%v", table->target.name, &table->target, pair->id,
                table->user.name, &table->user, pair->user);
        id = pair->id;
    }
    sql_add(sql, "))");
}

/* Strings would need their column's collation. */
bool sql_should_join(const struct pair_table *table, const struct list *pairs)
{
    const char *target = table->target.name;
    const char *user = table->user.name;
    return pairs->count >= JOIN_FROM && !table->target.is_text && !table->user.is_text &&
           (index_finds_rows(table, target, user) || index_finds_rows(table, user, target));
}

void sql_add_from_pairs(struct text *sql, const struct pair_table *table, const struct list *pairs)
{
    if (!sql_should_join(table, pairs)) {
        sql_add(sql, " FROM %n WHERE ", table->name);
        sql_add_pairs(sql, table, pairs);
        sql_add(sql, " AND ");
        return;
    }
    for (size_t i = 0; i < pairs->count; i++) {
        const struct pair *pair = pairs->items[i];
        sql_add(sql, i == 0 ? " FROM JSON_TABLE('[[%v,%v]" : ",[%v,%v]", &table->target, pair->id,
                &table->user, pair->user);
    }
    sql_add(
        sql,
        "]', '$[*]' COLUMNS (likesync_target BIGINT UNSIGNED PATH '$[0]', likesync_user BIGINT "
        "UNSIGNED PATH '$[1]')) AS likesync_pairs STRAIGHT_JOIN %n WHERE %n = likesync_target AND "
        "%n = likesync_user AND ",
        table->name, table->target.name, table->user.name);
}

void sql_add_time_column(struct text *sql, const struct time_column *time)
{
    if (!time->name)
        sql_add(sql, "0");
    else if (time->kind == TIME_EPOCH)
        sql_add(sql, "%n * %d", time->name, time->step_ms);
    else if (time->kind == TIME_TIMESTAMP)
        sql_add(sql, "FLOOR(UNIX_TIMESTAMP(%n) * 1000)", time->name);
    else
        sql_add(
            sql,
            time->zone
                ? "TIMESTAMPDIFF(MICROSECOND, '1970-01-01', CONVERT_TZ(%n, %s, '+00:00')) DIV 1000"
                : "TIMESTAMPDIFF(MICROSECOND, '1970-01-01', %n) DIV 1000",
            time->name, time->zone);
}

void sql_add_time_value(struct text *sql, const struct time_column *time, int64_t at_ms)
{
    at_ms = at_ms / time->step_ms * time->step_ms;
    if (time->kind == TIME_EPOCH)
        sql_add(sql, "%d", at_ms / time->step_ms);
    else if (time->kind == TIME_TIMESTAMP)
        sql_add(sql, "FROM_UNIXTIME(%d * 0.001)", at_ms);
    else
        sql_add(sql, time->zone ? "CONVERT_TZ(%s,'+00:00',%s)" : "%s", timestamp_of(at_ms).text,
                time->zone);
}
