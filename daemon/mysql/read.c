#include "mysql/read.h"

#include "mysql/pieces.h"
#include "mysql/statements.h"

enum { PAIRS_PER_SELECT = 500, IDS_PER_SELECT = 900, PAGE_ROWS = 1000 };

static bool take_pairs(struct db *db, const struct pieces *pieces, const struct list *piece,
                       struct error *error)
{
    (void)error;
    for (char **row = db_row(db); row; row = db_row(db)) {
        struct id id;
        struct id user;
        if (!id_from_column(&pieces->relation->id_rule, row[0], &id) ||
            !id_from_column(&pieces->relation->user_rule, row[1], &user))
            continue;
        struct pair *pair =
            list_find(piece, &(struct pair){.id = id.text, .user = user.text}, pair_compare);
        if (!pair)
            continue;
        int64_t since_ms = db_number(row[2]);
        pair->rows++;
        /* Of duplicates, the first counts. */
        if (db_number(row[3]) && (!pair->holds || since_ms < pair->since_ms)) {
            pair->holds = true;
            pair->since_ms = since_ms;
        }
    }
    return true;
}

bool db_read_pairs(struct db *db, const struct relation *relation, const struct list *pairs,
                   struct error *error)
{
    for (size_t i = 0; i < pairs->count; i++) {
        struct pair *pair = pairs->items[i];
        *pair = (struct pair){pair->id, pair->user};
    }
    struct pieces select = {relation, pairs, PAIRS_PER_SELECT, .build = sql_select_pairs,
                            .done = take_pairs};
    return db_run_pieces(db, &select, error);
}

static struct tally *find_tally(const struct list *tallies, const struct id_rule *rule,
                                const char *value)
{
    struct id id;
    if (!id_from_column(rule, value, &id))
        return NULL;
    return list_find(tallies, &(struct tally){.id = id.text}, tally_compare);
}

static bool take_targets(struct db *db, const struct pieces *pieces, const struct list *piece,
                         struct error *error)
{
    (void)error;
    const struct view *received = &db->config->model.received;
    for (char **row = db_row(db); row; row = db_row(db)) {
        struct tally *tally = find_tally(piece, &pieces->relation->id_rule, row[0]);
        if (!tally)
            continue;
        tally->exists = true;
        tally->count = db_number(row[1]);
        struct id author;
        if (row[2] && id_from_column(view_subject_rule(received), row[2], &author))
            tally->author = arena_string(pieces->context, author.text);
    }
    return true;
}

static bool select_targets(struct db *db, const struct relation *relation,
                           const struct list *tallies, bool lock, struct arena *arena,
                           struct error *error)
{
    for (size_t i = 0; i < tallies->count; i++) {
        struct tally *tally = tallies->items[i];
        *tally = (struct tally){.id = tally->id, .exists = !relation->targets.name};
    }
    struct pieces select = {relation,
                            tallies,
                            IDS_PER_SELECT,
                            arena,
                            .build = lock ? sql_lock_targets : sql_select_targets,
                            .done = take_targets};
    return !relation->targets.name || db_run_pieces(db, &select, error);
}

bool db_read_targets(struct db *db, const struct relation *relation, const struct list *tallies,
                     struct arena *arena, struct error *error)
{
    return select_targets(db, relation, tallies, false, arena, error);
}

bool db_lock_targets(struct db *db, const struct relation *relation, const struct list *tallies,
                     struct arena *arena, struct error *error)
{
    return select_targets(db, relation, tallies, true, arena, error);
}

/* The context is the rule for the ids. */
static bool add_counts(struct db *db, const struct pieces *pieces, const struct list *piece,
                       struct error *error)
{
    (void)error;
    for (char **row = db_row(db); row; row = db_row(db)) {
        struct tally *tally = find_tally(piece, pieces->context, row[0]);
        if (tally)
            tally->count += db_number(row[1]);
    }
    return true;
}

bool db_count_members(struct db *db, const struct relation *relation, enum view_kind kind,
                      const struct list *tallies, struct error *error)
{
    for (size_t i = 0; i < tallies->count; i++)
        ((struct tally *)tallies->items[i])->count = 0;
    bool by_user = kind == VIEW_BY_USER;
    struct id_rule rule = by_user ? relation->user_rule : relation->id_rule;
    struct pieces count = {relation,
                           tallies,
                           IDS_PER_SELECT,
                           &rule,
                           .build = by_user ? sql_count_targets : sql_count_users,
                           .done = add_counts};
    return db_run_pieces(db, &count, error);
}

bool db_read_counts(struct db *db, const struct relation *relation, const struct list *tallies,
                    struct arena *arena, struct error *error)
{
    bool from_rows = relation->views[VIEW_COUNT].name && !relation->targets.counter.name;
    return db_read_targets(db, relation, tallies, arena, error) &&
           (!from_rows || db_count_members(db, relation, VIEW_BY_TARGET, tallies, error));
}

bool db_read_received(struct db *db, const struct list *authors, struct error *error)
{
    const struct model *model = &db->config->model;
    for (size_t i = 0; i < authors->count; i++)
        ((struct tally *)authors->items[i])->count = 0;
    for (size_t i = 0; i < model->relations.count && authors->count > 0; i++) {
        const struct relation *relation = model->relations.items[i];
        struct id_rule rule = *view_subject_rule(&model->received);
        struct pieces sum = {
            relation,          authors, IDS_PER_SELECT, &rule, .build = sql_sum_received,
            .done = add_counts};
        if (relation->targets.author.name && !db_run_pieces(db, &sum, error))
            return false;
    }
    return true;
}

void bookmark_free(struct bookmark *bookmark)
{
    text_free(&bookmark->first);
    text_free(&bookmark->second);
    *bookmark = (struct bookmark){0};
}

void bookmark_move(struct bookmark *bookmark, const char *first, const char *second)
{
    bookmark->begun = true;
    text_clear(&bookmark->first);
    text_add(&bookmark->first, first);
    text_clear(&bookmark->second);
    text_add(&bookmark->second, second);
}

void bookmark_copy(struct bookmark *to, const struct bookmark *from)
{
    bookmark_move(to, text_string(&from->first), text_string(&from->second));
    to->begun = from->begun;
    to->ended = from->ended;
}

bool db_read_members(struct db *db, const struct item *item, struct bookmark *bookmark,
                     struct arena *arena, struct list *members, struct error *error)
{
    struct pair after = {.id = text_string(&bookmark->first)};
    sql_select_members(db_statement(db), item->view, item->subject.text,
                       bookmark->begun ? &after : NULL, PAGE_ROWS);
    if (!db_run(db, error))
        return false;
    bookmark->ended = db->affected < PAGE_ROWS;
    for (char **row = db_row(db); row; row = db_row(db)) {
        bookmark_move(bookmark, row[2], "");
        struct id id;
        if (!id_from_column(view_member_rule(item->view), row[0], &id))
            continue;
        struct member *member = arena_new(arena, sizeof *member);
        *member = (struct member){arena_string(arena, id.text), db_number(row[1])};
        list_append_in(arena, members, member);
    }
    return true;
}

bool db_read_subjects(struct db *db, const struct view *view, const struct relation *relation,
                      struct bookmark *bookmark, struct arena *arena, struct list *items,
                      struct error *error)
{
    struct pair after = {.id = text_string(&bookmark->first),
                         .user = text_string(&bookmark->second)};
    sql_select_subjects(db_statement(db), view, relation, bookmark->begun ? &after : NULL,
                        PAGE_ROWS);
    if (!db_run(db, error))
        return false;
    bookmark->ended = db->affected < PAGE_ROWS;
    for (char **row = db_row(db); row; row = db_row(db)) {
        bookmark_move(bookmark, row[2], row[1]);
        struct item *item = arena_new(arena, sizeof *item);
        item->view = view;
        if (id_from_column(view_subject_rule(view), row[0], &item->subject) &&
            (view->kind != VIEW_FLAG || id_from_column(&relation->user_rule, row[1], &item->user)))
            list_append_in(arena, items, item);
    }
    return true;
}
