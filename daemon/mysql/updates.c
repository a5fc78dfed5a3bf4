#include "mysql/updates.h"

#include "base/clock.h"
#include "model/extras.h"
#include "mysql/sql.h"

void sql_clear_pairs(struct text *sql, const struct relation *relation, const struct list *pairs)
{
    const struct pair_table *table = &relation->pairs;
    if (table->status.column.name) {
        sql_add(sql, "UPDATE %n SET ", table->name);
        sql_add_status(sql, &table->status, false);
        sql_add(sql, " WHERE ");
        sql_add_pairs(sql, table, pairs);
        sql_add(sql, " AND ");
    } else {
        sql_add(sql, sql_should_join(table, pairs) ? "DELETE %n" : "DELETE", table->name);
        sql_add_from_pairs(sql, table, pairs);
    }
    sql_add_held_rows(sql, table);
    sql_add(sql, "TRUE");
}

/* A dump with no zone of its own shows a TIMESTAMP in the server's. */
static void add_time(struct text *sql, const struct time_column *time, const struct event *event)
{
    if (event->at_is_null && time == &event->relation->pairs.time)
        sql_add(sql, "NULL");
    else if (!event->at_is_local)
        sql_add_time_value(sql, time, event->at_ms);
    else
        sql_add(sql,
                time->kind == TIME_TIMESTAMP ? "CONVERT_TZ(%s,@@GLOBAL.time_zone,@@time_zone)"
                                             : "%s",
                timestamp_of(event->at_ms / time->step_ms * time->step_ms).text);
}

static void add_constant_names(struct text *sql, const struct list *constants)
{
    for (size_t i = 0; i < constants->count; i++)
        sql_add(sql, ", %n", ((const struct constant *)constants->items[i])->column.name);
}

static void add_constant_values(struct text *sql, const struct list *constants)
{
    for (size_t i = 0; i < constants->count; i++) {
        const struct constant *constant = constants->items[i];
        sql_add(sql, ",%v", &constant->column, constant->value);
    }
}

static void add_extra(struct text *sql, const struct extra *extra, const struct event *event)
{
    static const char *const keys[] = {
        [EXTRA_SHORT_KEY] = "UUID_SHORT()&9223372036854775807",
        [EXTRA_HEX_KEY] = "REPLACE(UUID(),'-','')",
        [EXTRA_UUID_KEY] = "UUID()",
    };
    sql_add(sql, ",");
    if (extra->kind == EXTRA_VALUE)
        sql_add(sql, "%v", &extra->column, extra->value);
    else if (extra->kind == EXTRA_TIME)
        add_time(sql, &extra->time, event);
    else
        text_add(sql, keys[extra->kind]);
}

static void add_row(struct text *sql, const struct pair_table *table, const struct change *change)
{
    const struct status *status = &table->status;
    sql_add(sql, "(%v,%v", &table->target, change->pair.id, &table->user, change->pair.user);
    if (table->time.name) {
        sql_add(sql, ",");
        add_time(sql, &table->time, change->add);
    }
    if (status->column.name)
        sql_add(sql, status->is_time ? ",NULL" : ",%v", &status->column, status->on);
    add_constant_values(sql, &table->where);
    add_constant_values(sql, &table->insert);
    for (size_t i = 0; i < table->extras.count; i++)
        add_extra(sql, table->extras.items[i], change->add);
    sql_add(sql, ")");
}

/* Not INSERT IGNORE, which would hide truncation and broken foreign keys. */
void sql_insert_pairs(struct text *sql, const struct relation *relation, const struct list *changes)
{
    const struct pair_table *table = &relation->pairs;
    sql_add(sql, "INSERT INTO %n (%n, %n", table->name, table->target.name, table->user.name);
    sql_add(sql, table->time.name ? ", %n" : "", table->time.name);
    sql_add(sql, table->status.column.name ? ", %n" : "", table->status.column.name);
    add_constant_names(sql, &table->where);
    add_constant_names(sql, &table->insert);
    for (size_t i = 0; i < table->extras.count; i++)
        sql_add(sql, ", %n", ((const struct extra *)table->extras.items[i])->column.name);
    for (size_t i = 0; i < changes->count; i++) {
        sql_add(sql, i > 0 ? "," : ") VALUES ");
        add_row(sql, table, changes->items[i]);
    }
}

void sql_revive_pairs(struct text *sql, const struct relation *relation, const struct list *changes)
{
    const struct pair_table *table = &relation->pairs;
    sql_add(sql, "UPDATE %n SET ", table->name);
    sql_add_status(sql, &table->status, true);
    if (table->time.name) {
        sql_add(sql, ", %n = CASE", table->time.name);
        for (size_t i = 0; i < changes->count; i++) {
            const struct change *change = changes->items[i];
            sql_add(sql, " WHEN %n=%v AND %n=%v THEN ", table->user.name, &table->user,
                    change->pair.user, table->target.name, &table->target, change->pair.id);
            add_time(sql, &table->time, change->add);
        }
        sql_add(sql, " END");
    }
    sql_add(sql, " WHERE ");
    sql_add_own_rows(sql, table);
    sql_add(sql, "(");
    sql_add_holds(sql, &table->status);
    sql_add(sql, ") IS NOT TRUE AND ");
    sql_add_pairs(sql, table, changes);
    sql_add(sql, changes->count == 1 && !table->unique ? " LIMIT 1" : "");
}

void sql_move_counters(struct text *sql, const struct relation *relation,
                       const struct list *targets)
{
    const struct target_table *table = &relation->targets;
    const char *counter = table->counter.name;
    int64_t delta = ((const struct target *)targets->items[0])->delta;
    /* Someone else may have left it NULL or too low. An unsigned one fails below 0, even briefly.
     * One that is full stays so, where an error would cost the like. */
    sql_add(sql, "UPDATE %n SET %n = LEAST(GREATEST(COALESCE(%n, 0), %d), %d) + %d", table->name,
            counter, counter, MAX(-delta, 0), table->counter_max - MAX(delta, 0), delta);
    for (size_t i = 0; i < table->info.columns.count; i++) {
        const struct column_info *column = table->info.columns.items[i];
        if (column->stamped) /* A like is not an edit. */
            sql_add(sql, ", %n = %n", column->name, column->name);
    }
    sql_add(sql, " WHERE ");
    sql_add_ids(sql, &table->id, targets);
}
