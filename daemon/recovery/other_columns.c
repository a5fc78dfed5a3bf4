/* Chooses the columns to restore, turns their values into SQL, and keeps that in a file. There, a
 * row is one NUL-terminated string for each column, which is empty if the dump has no value. */
#include "recovery/other_columns.h"

#include "base/clock.h"
#include "base/temp_file.h"
#include "mysql/sql.h"

#include <jansson.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

void other_columns_free(struct other_columns *others)
{
    for (size_t i = 0; i < others->tables.count; i++) {
        const struct other_table *table = others->tables.items[i];
        for (size_t j = 0; j < table->columns.count; j++)
            text_free(&((struct other_column *)table->columns.items[j])->example);
    }
    if (others->file)
        fclose(others->file);
    arena_free(&others->arena);
}

static bool is_named(const struct column_info *info, const char *name)
{
    return name && strcasecmp(info->name, name) == 0;
}

/* Whether the column decides which pairs are active, for any relation on the table. Another
 * relation's status, restored from the dump, could bring back a pair that was undone since. */
static bool decides_pairs(const struct model *model, const char *table,
                          const struct column_info *info)
{
    for (size_t i = 0; i < model->relations.count; i++) {
        const struct pair_table *pairs = &((struct relation *)model->relations.items[i])->pairs;
        if (strcmp(pairs->name, table) == 0 &&
            (is_named(info, pairs->target.name) || is_named(info, pairs->user.name) ||
             is_named(info, pairs->status.column.name) || constant_find(&pairs->where, info->name)))
            return true;
    }
    return false;
}

/* Removes the column from the INSERT that `pairs` describes. Returns whether it was there, and
 * describes in `extra` the value that it got. */
static bool take_from_insert(struct pair_table *pairs, const struct column_info *info,
                             struct extra *extra)
{
    if (is_named(info, pairs->time.name)) {
        *extra = (struct extra){EXTRA_TIME, extra->column, .time = pairs->time};
        pairs->time.name = NULL;
        return true;
    }
    for (size_t i = 0; i < pairs->extras.count; i++) {
        if (is_named(info, ((const struct extra *)pairs->extras.items[i])->column.name)) {
            *extra = *(const struct extra *)pairs->extras.items[i];
            pairs->extras.items[i] = pairs->extras.items[--pairs->extras.count];
            return true;
        }
    }
    for (size_t i = 0; i < pairs->insert.count; i++) {
        const struct constant *constant = pairs->insert.items[i];
        if (is_named(info, constant->column.name)) {
            *extra = (struct extra){EXTRA_VALUE, constant->column, constant->value};
            pairs->insert.items[i] = pairs->insert.items[--pairs->insert.count];
            return true;
        }
    }
    return false;
}

static struct list append_all(struct arena *arena, struct list to, const struct list *from)
{
    for (size_t i = 0; i < from->count; i++)
        list_append_in(arena, &to, from->items[i]);
    return to;
}

void other_columns_choose(struct other_columns *others, const struct model *model,
                          const struct relation *relation, struct dump_table *dump_table)
{
    struct arena *arena = &others->arena;
    struct other_table *table = arena_new(arena, sizeof *table);
    struct pair_table *pairs = &table->relation.pairs;
    struct list extras = {0};
    list_append_in(arena, &others->tables, table);
    table->relation = *relation;
    pairs->insert = append_all(arena, (struct list){0}, &pairs->insert);
    pairs->extras = append_all(arena, (struct list){0}, &pairs->extras);
    for (size_t i = 0; i < pairs->info.columns.count; i++) {
        const struct column_info *info = pairs->info.columns.items[i];
        /* An event has the row's time, but only to the millisecond. */
        bool event_has_it = is_named(info, pairs->time.name) && info->fraction_digits <= 3;
        if (event_has_it || info->generated || decides_pairs(model, pairs->name, info))
            continue;
        struct extra *extra = arena_new(arena, sizeof *extra);
        struct other_column *column = arena_new(arena, sizeof *column);
        extra->column = column_of(info);
        column->info = info;
        /* Under NO_AUTO_VALUE_ON_ZERO, DEFAULT gives an auto-increment column the id 0. */
        if (!take_from_insert(pairs, info, extra))
            column->fallback = info->auto_increment ? "NULL" : "DEFAULT";
        list_append_in(arena, &extras, extra);
        list_append_in(arena, &table->columns, column);
        list_append_in(arena, &dump_table->others, arena_string(arena, info->name));
    }
    pairs->extras = append_all(arena, extras, &pairs->extras);
}

static bool is_printable(const struct literal *value)
{
    for (size_t i = 0; i < value->length; i++)
        if (value->bytes[i] < ' ' || value->bytes[i] > '~')
            return false;
    return true;
}

static bool is_utf8(const struct literal *value)
{
    json_t *string = json_stringn(value->bytes, value->length);
    bool valid = string != NULL;
    json_decref(string);
    return valid;
}

/* MySQL converts text from the dump's character set. It stores binary bytes as they are, if they
 * are valid for the column, but never takes them as JSON. */
static void add_string(struct text *sql, const struct column_info *info,
                       const struct literal *value, const char *charset)
{
    if (column_is(info, "json") && strcmp(charset, DUMP_BINARY) == 0)
        charset = DUMP_UTF8;
    bool is_text = info->collation[0] || column_is(info, "json");
    bool is_raw = !is_text || strcmp(charset, DUMP_BINARY) == 0 ||
                  (strcmp(charset, DUMP_UTF8) == 0 && !is_utf8(value));
    if (is_printable(value)) {
        sql_add(sql, is_raw && is_text ? "_binary%s" : "%s", value->bytes);
        return;
    }
    text_add(sql, is_raw ? "_binary x'" : "CONVERT(x'");
    for (size_t i = 0; i < value->length; i++)
        text_format(sql, "%02X", (unsigned char)value->bytes[i]);
    sql_add(sql, is_raw ? "'" : "' USING %n)", charset);
}

/* In a dump that sets no time zone, a TIMESTAMP is in the server's. */
static void add_timestamp(struct text *sql, const struct literal *value, const struct dump_row *row)
{
    int minutes = abs(row->zone_minutes);
    sql_add(sql, "CONVERT_TZ(%s,", value->bytes);
    if (row->has_zone)
        text_format(sql, "'%c%d:%02d'", row->zone_minutes < 0 ? '-' : '+', minutes / 60,
                    minutes % 60);
    else
        text_add(sql, "@@GLOBAL.time_zone");
    text_add(sql, ",@@time_zone)");
}

static void add_value(struct text *sql, const struct column_info *info, const struct literal *value,
                      const struct dump_row *row, const struct event *event)
{
    int64_t unused = 0;
    bool is_time = value->kind == LITERAL_BYTES && column_is_time(info) && is_printable(value) &&
                   timestamp_parse(value->bytes, &unused);
    if (is_named(info, event->relation->pairs.time.name) && !is_time)
        return; /* The event says what takes its place. */
    if (value->kind == LITERAL_NULL)
        text_add(sql, "NULL");
    else if (value->kind != LITERAL_BYTES)
        text_add(sql, value->kind == LITERAL_NONE ? "" : UNREADABLE);
    else if (value->is_number)
        text_add(sql, value->bytes);
    else if (is_time && column_is(info, "timestamp"))
        add_timestamp(sql, value, row);
    else
        add_string(sql, info, value, row->charset);
}

bool other_columns_save(struct other_columns *others, const struct dump_row *row,
                        struct event *event, struct error *error)
{
    const struct other_table *table = others->tables.items[event->relation->index];
    if (table->columns.count == 0)
        return true;
    if (!temp_file_open(&others->file, error))
        return false;
    struct text sql = {0};
    for (size_t i = 0; i < table->columns.count; i++) {
        struct other_column *column = table->columns.items[i];
        const struct literal *value = row->others->items[i];
        uint64_t id = 0;
        if (column->info->auto_increment && value->kind == LITERAL_BYTES &&
            span_to_number(span_of(value->bytes), UINT64_MAX, &id)) {
            column->highest_id = MAX(column->highest_id, id);
            text_add(&sql, value->bytes);
        } else {
            add_value(&sql, column->info, value, row, event);
        }
        text_add_span(&sql, (struct span){"", 1});
    }
    event->details->saved_at = others->file_size + 1;
    others->file_size += sql.length;
    bool ok = fwrite(sql.bytes, sql.length, 1, others->file) == 1 || temp_file_fail(error);
    text_free(&sql);
    return ok;
}

void other_columns_inherit(struct event *add, const struct event *row)
{
    const struct time_column *time = &row->relation->pairs.time;
    if (time->name && row->details->saved_at &&
        add->at_ms / time->step_ms == row->at_ms / time->step_ms)
        add->details->saved_at = row->details->saved_at;
}

bool other_columns_load(struct other_columns *others, struct event *event, struct arena *arena,
                        size_t *bytes, struct error *error)
{
    const struct other_table *table = others->tables.items[event->relation->index];
    event->details->values =
        arena_new(arena, table->relation.pairs.extras.count * sizeof *event->details->values);
    if (!event->details->saved_at)
        return true;
    char *sql = NULL;
    size_t room = 0;
    bool ok = fseeko(others->file, (off_t)event->details->saved_at - 1, SEEK_SET) == 0;
    for (size_t i = 0; ok && i < table->columns.count; i++) {
        ok = getdelim(&sql, &room, '\0', others->file) > 0;
        if (ok && sql[0]) {
            event->details->values[i] = arena_string(arena, sql);
            *bytes += strlen(sql);
        }
    }
    free(sql);
    return ok || temp_file_fail(error);
}
