#include "model/dumped.h"

#include "base/clock.h"

#include <stdlib.h>
#include <string.h>
#include <strings.h>

/* The wanted columns are the target, the user, the constants, and then, if there are such, the
 * status and the time. */
enum { TARGET, USER, CONSTANTS };

static void want(struct dump_table *table, const char *name, const char *fallback,
                 struct arena *arena)
{
    struct dump_column *column = arena_new(arena, sizeof *column);
    *column = (struct dump_column){name, fallback};
    if (name)
        list_append_in(arena, &table->wanted, column);
}

static const char *default_of(const struct pair_table *pairs, const char *name)
{
    return name ? table_column(&pairs->info, name)->fallback : NULL;
}

struct dump_table dumped_table(const struct relation *relation, struct arena *arena)
{
    const struct pair_table *pairs = &relation->pairs;
    const char *status = pairs->status.column.name;
    struct dump_table table = {pairs->name};
    want(&table, pairs->target.name, NULL, arena);
    want(&table, pairs->user.name, NULL, arena);
    for (size_t i = 0; i < pairs->where.count; i++) {
        const char *name = ((const struct constant *)pairs->where.items[i])->column.name;
        want(&table, name, default_of(pairs, name), arena);
    }
    want(&table, status, default_of(pairs, status), arena);
    want(&table, pairs->time.name, "", arena);
    for (size_t i = 0; i < pairs->info.columns.count; i++) {
        const struct column_info *column = pairs->info.columns.items[i];
        list_append_in(arena, &table.live, arena_string(arena, column->name));
    }
    return table;
}

/* The dump tools write a BIT as its raw byte. */
static bool has_value(const struct column *column, struct span found, const char *value)
{
    if (column->is_text)
        return found.bytes && span_is_any_case(found, value);
    bool raw = found.length == 1 && (unsigned char)found.bytes[0] < ' ';
    int64_t number = raw ? found.bytes[0] : strtoll(found.bytes ? found.bytes : "0", NULL, 10);
    return number == strtoll(value, NULL, 10);
}

static bool read_id(const struct id_rule *rule, struct span value, struct id *id)
{
    return value.bytes && strlen(value.bytes) == value.length &&
           id_from_column(rule, value.bytes, id);
}

static void read_time(const struct pair_table *pairs, const struct dump_row *row, struct span value,
                      struct event *event)
{
    const struct time_column *time = &pairs->time;
    const char *text = value.bytes ? value.bytes : "";
    event->at_is_null = !text[0] && !table_column(&pairs->info, time->name)->not_null;
    int64_t at_ms = 0;
    if (time->kind == TIME_EPOCH) {
        at_ms = MAX(MIN(strtoll(text, NULL, 10), time->max_ms), 0) * time->step_ms;
    } else if (!timestamp_parse(text, &at_ms)) {
        at_ms = 0;
    } else {
        bool zoned = time->kind == TIME_TIMESTAMP && row->has_zone;
        at_ms -= zoned ? row->zone_minutes * MINUTE_MS : 0;
        event->at_is_local = !zoned && at_ms > DAY_MS;
    }
    event->at_ms = MAX(MIN(at_ms, time->max_ms), time->min_ms);
}

enum dumped dumped_event(const struct relation *relation, const struct dump_row *row, struct id *id,
                         struct id *user, struct event *event)
{
    const struct pair_table *pairs = &relation->pairs;
    const struct status *status = &pairs->status;
    const struct span *next = &row->values[CONSTANTS];
    for (size_t i = 0; i < pairs->where.count; i++, next++) {
        const struct constant *constant = pairs->where.items[i];
        if (!next->bytes || !has_value(&constant->column, *next, constant->value))
            return DUMPED_NOT_OURS;
    }
    if (status->column.name) {
        if (status->is_time ? next->bytes != NULL : !has_value(&status->column, *next, status->on))
            return DUMPED_INACTIVE;
        next++;
    }
    if (!read_id(&relation->id_rule, row->values[TARGET], id) ||
        !read_id(&relation->user_rule, row->values[USER], user))
        return DUMPED_UNUSABLE;
    *event = (struct event){.relation = relation, .id = id->text, .user = user->text, .adds = true};
    if (pairs->time.name)
        read_time(pairs, row, *next, event);
    return DUMPED_PAIR;
}
