/* The first step of a replay: reads the whole dump, and turns the relations' rows into events. */
#include "base/clock.h"
#include "base/log.h"
#include "base/thread.h"
#include "base/uuid.h"
#include "recovery/dump/dump.h"
#include "recovery/recovery.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

enum { ROWS_BETWEEN_POLLS = 65536 };

/* The columns read from a relation's table: the target, the user, the constants, and then the
 * status and the time if it has them. */
enum { TARGET, USER, CONSTANTS };

enum { STREAM, TERM, EPOCH, POSITION };
static const char *const checkpoint_columns[] = {"stream", "term", "epoch", "position",
                                                 "dead_unlisted"};

enum row_kind {
    ROW_ACTIVE,
    ROW_OF_OTHER_RELATION,
    ROW_INACTIVE,
    ROW_UNUSABLE, /* Its target or user is not a valid id. */
};

struct dump_source {
    struct dump_table table;         /* first, so that a row's table can be cast to its source */
    const struct relation *relation; /* NULL for the checkpoint table */
    bool counts_rows; /* Of the relations that share a table, only the first counts its rows. */
};

struct reading {
    struct admin_session *session;
    struct sorter *sorter;
    struct other_columns *others;
    struct checkpoint *checkpoints;
    struct replay_report *report;
    bool warned_of_times;
};

/* Does nothing if `name` is NULL. */
static void want_column(struct dump_table *table, const char *name, const char *fallback,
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

/* Describes the relation's table to the dump reader. The lists are stored in `arena`. */
static struct dump_table describe_table(const struct relation *relation, struct arena *arena)
{
    const struct pair_table *pairs = &relation->pairs;
    const char *status = pairs->status.column.name;
    struct dump_table table = {pairs->name};
    want_column(&table, pairs->target.name, NULL, arena);
    want_column(&table, pairs->user.name, NULL, arena);
    for (size_t i = 0; i < pairs->where.count; i++) {
        const char *name = ((const struct constant *)pairs->where.items[i])->column.name;
        want_column(&table, name, default_of(pairs, name), arena);
    }
    want_column(&table, status, default_of(pairs, status), arena);
    want_column(&table, pairs->time.name, "", arena);
    for (size_t i = 0; i < pairs->info.columns.count; i++) {
        const struct column_info *column = pairs->info.columns.items[i];
        list_append_in(arena, &table.live, arena_string(arena, column->name));
        if (column_of(column).uuid_form == BINARY_UUID)
            list_append_in(arena, &table.uuids, arena_string(arena, column->name));
    }
    return table;
}

/* If the value is a UUID's bytes, returns its text, which is kept in `uuid`. */
static struct span as_text(const struct column *column, struct span value, struct uuid *uuid)
{
    if (column->uuid_form == NOT_UUID || value.length != UUID_BYTES)
        return value;
    *uuid = uuid_of_bytes(value.bytes);
    return span_of(uuid->text);
}

/* The dump tools write a BIT as its raw byte. */
static bool has_value(const struct column *column, struct span found, const char *value)
{
    struct uuid uuid;
    if (column->is_text)
        return found.bytes &&
               (span_is_any_case(found, value) || span_is(as_text(column, found, &uuid), value));
    bool raw = found.length == 1 && (unsigned char)found.bytes[0] < ' ';
    int64_t number = raw ? found.bytes[0] : strtoll(found.bytes ? found.bytes : "0", NULL, 10);
    return number == strtoll(value, NULL, 10);
}

static bool read_id(const struct id_rule *rule, struct span value, struct id *id)
{
    return value.bytes && strlen(value.bytes) == value.length &&
           id_from_column(rule, value.bytes, id);
}

/* A row with no time gets NULL if its column allows that. Otherwise it gets the earliest time that
 * the column can store, as does a zero date. */
static void read_time(const struct pair_table *pairs, const struct dump_row *row, struct span value,
                      struct event *event)
{
    const struct time_column *time = &pairs->time;
    const char *text = value.bytes ? value.bytes : "";
    event->details->at_is_null = !text[0] && !table_column(&pairs->info, time->name)->not_null;
    int64_t at_ms = 0;
    if (time->kind == TIME_EPOCH) {
        at_ms = MAX(MIN(strtoll(text, NULL, 10), time->max_ms), 0) * time->step_ms;
    } else if (!timestamp_parse(text, &at_ms)) {
        at_ms = 0;
    } else {
        bool zoned = time->kind == TIME_TIMESTAMP && row->has_zone;
        at_ms -= zoned ? row->zone_minutes * MINUTE_MS : 0;
        event->details->at_is_local = !zoned && at_ms > DAY_MS;
    }
    event->at_ms = MAX(MIN(at_ms, time->max_ms), time->min_ms);
}

/* Sets `out` only for ROW_ACTIVE. */
static enum row_kind read_row(const struct relation *relation, const struct dump_row *row,
                              struct sorted_event *out)
{
    const struct pair_table *pairs = &relation->pairs;
    const struct status *status = &pairs->status;
    const struct span *next = &row->values[CONSTANTS];
    for (size_t i = 0; i < pairs->where.count; i++, next++) {
        const struct constant *constant = pairs->where.items[i];
        if (!next->bytes || !has_value(&constant->column, *next, constant->value))
            return ROW_OF_OTHER_RELATION;
    }
    if (status->column.name) {
        if (status->is_time ? next->bytes != NULL : !has_value(&status->column, *next, status->on))
            return ROW_INACTIVE;
        next++;
    }
    struct uuid uuids[2];
    struct span target = as_text(&pairs->target, row->values[TARGET], &uuids[TARGET]);
    struct span user = as_text(&pairs->user, row->values[USER], &uuids[USER]);
    if (!read_id(&relation->id_rule, target, &out->id) ||
        !read_id(&relation->user_rule, user, &out->user))
        return ROW_UNUSABLE;
    out->event = (struct event){.relation = relation,
                                .id = out->id.text,
                                .user = out->user.text,
                                .details = &out->details,
                                .adds = true};
    out->details = (struct replay_details){0};
    out->details.id_capitals = pairs->target.uuid_form ? 0 : id_capitals(target.bytes);
    out->details.user_capitals = pairs->user.uuid_form ? 0 : id_capitals(user.bytes);
    if (pairs->time.name)
        read_time(pairs, row, *next, &out->event);
    return ROW_ACTIVE;
}

/* The time is the last value, and is empty if the dump has left its column out. */
static void check_time(struct reading *reading, const struct pair_table *pairs,
                       const struct dump_row *row)
{
    struct span time = row->values[row->table->wanted.count - 1];
    int64_t unused = 0;
    if (!pairs->time.name || !time.bytes || reading->warned_of_times ||
        (pairs->time.kind == TIME_EPOCH ? time.length > 0 : timestamp_parse(time.bytes, &unused)))
        return;
    reading->warned_of_times = true;
    progress_clear(&reading->session->progress);
    log_warning("%s:%" PRIu64 ": the dump has no valid time in %s.%s, so such rows get NULL or the "
                "earliest time there%s",
                row->path, row->line, pairs->name, pairs->time.name,
                time.length > 0 ? ""
                                : ". On MySQL 8, old releases of mydumper leave out a column whose "
                                  "default is the current time");
}

static void take_checkpoint(struct reading *reading, const struct span *values)
{
    const struct partition *partition =
        values[STREAM].bytes ? partition_of_key(reading->session->model, values[STREAM]) : NULL;
    if (!partition || !span_is(values[STREAM], partition->stream) || !values[EPOCH].bytes ||
        !values[POSITION].bytes)
        return;
    struct checkpoint found = {.epoch = epoch_of(values[EPOCH].bytes)};
    if (epoch_is_of_stream(found.epoch) && entry_id_parse(values[POSITION].bytes, &found.position))
        reading->checkpoints[partition->index] = found;
}

static bool take_row(void *context, const struct dump_row *row, struct error *error)
{
    struct reading *reading = context;
    const struct dump_source *source = (const struct dump_source *)row->table;
    struct replay_report *report = reading->report;
    if (!source->relation) {
        take_checkpoint(reading, row->values);
        return true;
    }
    if (source->counts_rows && ++report->rows % ROWS_BETWEEN_POLLS == 0) {
        progress_show(&reading->session->progress, "%" PRId64 " rows read", report->rows);
        if (stop_requested())
            return FAIL(error, ERROR_NO, "interrupted: nothing was changed");
    }
    check_time(reading, &source->relation->pairs, row);
    struct sorted_event add;
    enum row_kind kind = read_row(source->relation, row, &add);
    report->inactive += kind == ROW_INACTIVE;
    if (kind == ROW_UNUSABLE) {
        report->unusable++;
        rejects_add(&report->rejects, source->relation, row->values[TARGET], row->values[USER],
                    "one of its ids is not valid");
    }
    return kind != ROW_ACTIVE || (other_columns_save(reading->others, row, &add.event, error) &&
                                  sorted_events_add(reading->sorter, &add.event, error));
}

static void add_sources(const struct model *model, struct other_columns *others,
                        struct list *sources, struct text *names, struct arena *arena)
{
    for (size_t i = 0; i < model->relations.count; i++) {
        const struct relation *relation = model->relations.items[i];
        struct dump_source *source = arena_new(arena, sizeof *source);
        *source = (struct dump_source){describe_table(relation, arena), relation, true};
        other_columns_choose(others, model, relation, &source->table);
        for (size_t j = 0; j < i; j++)
            if (!strcmp(((struct dump_table *)sources->items[j])->name, source->table.name))
                source->counts_rows = false;
        if (source->counts_rows)
            text_join(names, ", ", source->table.name);
        list_append_in(arena, sources, source);
    }
    struct dump_source *checkpoint = arena_new(arena, sizeof *checkpoint);
    checkpoint->table.name = "likesync_checkpoint";
    for (size_t i = 0; i < COUNT_OF(checkpoint_columns); i++) {
        want_column(&checkpoint->table, checkpoint_columns[i], "", arena);
        list_append_in(arena, &checkpoint->table.live, arena_string(arena, checkpoint_columns[i]));
    }
    list_append_in(arena, sources, checkpoint);
}

static bool has_a_relation(const struct list *sources)
{
    for (size_t i = 0; i < sources->count; i++) {
        const struct dump_source *source = sources->items[i];
        if (source->relation && source->table.seen)
            return true;
    }
    return false;
}

bool replay_read_dump(struct admin_session *session, const struct replay_options *options,
                      struct sorter *sorter, struct other_columns *others,
                      struct checkpoint *checkpoints, struct replay_report *report,
                      struct error *error)
{
    struct arena arena = {0};
    struct text wanted = {0};
    struct text found = {0};
    struct reading reading = {session, sorter, others, checkpoints, report};
    struct dump_request request = {options->path, options->database, .take = take_row,
                                   .context = &reading, .names = &found};
    add_sources(session->model, others, &request.tables, &wanted, &arena);
    bool ok = dump_read(&request, error) &&
              (has_a_relation(&request.tables) ||
               FAIL(error, ERROR_INPUT, "%s has none of the config's tables (%s). It has: %s",
                    options->path, text_string(&wanted),
                    found.length > 0 ? text_string(&found) : "no table"));
    text_free(&wanted);
    text_free(&found);
    arena_free(&arena);
    return ok;
}
