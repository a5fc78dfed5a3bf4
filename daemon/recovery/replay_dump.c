/* Makes events of the rows in a dump. No I/O.
 *
 * The first step of a replay: reads the whole dump. */
#include "base/clock.h"
#include "base/thread.h"
#include "recovery/dump/dump.h"
#include "recovery/recovery.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

/* The wanted columns are the target, the user, the constants, and then, if there are such, the
 * status and the time. */
enum { TARGET, USER, CONSTANTS };

enum { ROWS_BETWEEN_LOOKS = 65536 };

enum { STREAM, TERM, EPOCH, POSITION };

enum dumped {
    DUMPED_PAIR,     /* The event is set. Its ids are in the two given. */
    DUMPED_NOT_OURS, /* another relation's row */
    DUMPED_INACTIVE,
    DUMPED_UNUSABLE, /* no event could name it */
};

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

/* What to ask the reader for. Its lists are stored in `arena`. */
static struct dump_table dumped_table(const struct relation *relation, struct arena *arena)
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

/* A row with no time gets NULL if its column takes that. Otherwise, as for a zero date, it gets the
 * earliest time that the column takes. */
static enum dumped dumped_event(const struct relation *relation, const struct dump_row *row,
                                struct id *id, struct id *user, struct event *event)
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

struct dump_source {
    struct dump_table table;         /* first, so that a row leads here */
    const struct relation *relation; /* NULL for the checkpoint's table */
    bool counts; /* It is the first of those with this name, which all get the same rows. */
};

struct reading {
    struct admin_session *session;
    struct sorter *sorted_events;
    struct checkpoint *checkpoint;
    struct replay_report *report;
};

static const char *const checkpoint_columns[] = {"stream", "term", "epoch", "position",
                                                 "dead_unlisted"};

static void take_checkpoint(const struct reading *reading, const struct span *values)
{
    if (span_is(values[STREAM], reading->session->config->stream) && values[EPOCH].bytes &&
        values[POSITION].bytes &&
        entry_id_parse(values[POSITION].bytes, &reading->checkpoint->position))
        reading->checkpoint->epoch = epoch_of(values[EPOCH].bytes);
}

static bool take_row(void *context, const struct dump_row *row, struct error *error)
{
    const struct reading *reading = context;
    const struct dump_source *source = (const struct dump_source *)row->table;
    struct replay_report *report = reading->report;
    if (!source->relation) {
        take_checkpoint(reading, row->values);
        return true;
    }
    if (source->counts && ++report->rows % ROWS_BETWEEN_LOOKS == 0) {
        progress_show(&reading->session->progress, "%" PRId64 " rows read", report->rows);
        if (stop_requested())
            return FAIL(error, ERROR_NO, "interrupted: nothing was changed");
    }
    struct sorted_event sorted_event;
    enum dumped dumped = dumped_event(source->relation, row, &sorted_event.id, &sorted_event.user,
                                      &sorted_event.event);
    report->inactive += dumped == DUMPED_INACTIVE;
    report->unusable += dumped == DUMPED_UNUSABLE;
    return dumped != DUMPED_PAIR ||
           sorted_events_add(reading->sorted_events, &sorted_event.event, error);
}

static void add_checkpoint_source(struct list *sources, struct arena *arena)
{
    struct dump_source *source = arena_new(arena, sizeof *source);
    source->table.name = "likesync_checkpoint";
    for (size_t i = 0; i < COUNT_OF(checkpoint_columns); i++) {
        struct dump_column *column = arena_new(arena, sizeof *column);
        *column = (struct dump_column){checkpoint_columns[i], ""};
        list_append_in(arena, &source->table.wanted, column);
        list_append_in(arena, &source->table.live, arena_string(arena, column->name));
    }
    list_append_in(arena, sources, source);
}

static void add_sources(const struct model *model, struct list *sources, struct text *names,
                        struct arena *arena)
{
    for (size_t i = 0; i < model->relations.count; i++) {
        const struct relation *relation = model->relations.items[i];
        struct dump_source *source = arena_new(arena, sizeof *source);
        *source = (struct dump_source){dumped_table(relation, arena), relation, true};
        for (size_t j = 0; j < i; j++)
            if (strcmp(((struct dump_source *)sources->items[j])->table.name, source->table.name) ==
                0)
                source->counts = false;
        if (source->counts)
            text_join(names, ", ", source->table.name);
        list_append_in(arena, sources, source);
    }
    add_checkpoint_source(sources, arena);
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
                      struct sorter *sorted_events, struct checkpoint *checkpoint,
                      struct replay_report *report, struct error *error)
{
    struct arena arena = {0};
    struct text wanted = {0};
    struct text found = {0};
    struct reading reading = {session, sorted_events, checkpoint, report};
    struct dump_request request = {options->path, options->database, .take = take_row,
                                   .context = &reading, .names = &found};
    add_sources(session->model, &request.tables, &wanted, &arena);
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
