/* `likesync forget`: removes a deleted target or an erased user from MySQL and from the cache. A
 * forget is one entry in the stream, so a later resume or replay repeats it. */
#include "flush/dead_letters.h"
#include "leader/adoption.h"
#include "repair/repair.h"
#include "service/admin_session.h"
#include "stream/stream.h"

struct forget {
    struct admin_session session;
    struct admin_command command;
    struct arena arena;
};

/* Checks the arguments with the decoder that the leader will use. */
static bool decode(struct forget *forget, const char *type, const char *id, struct error *error)
{
    const struct model *model = forget->session.model;
    const struct span words[] = {span_of("op"),   span_of(admin_command_kind_name(ADMIN_FORGET)),
                                 span_of("type"), span_of(type),
                                 span_of("id"),   span_of(id)};
    struct entry entry = {.fields = words, .field_count = COUNT_OF(words)};
    struct fields fields;
    return fields_read(model, &entry, &fields, error) &&
           admin_command_decode(model, entry.id, &fields, &forget->arena, &forget->command, error);
}

/* Keys that await an import would keep the id, and the import would bring it back. */
static bool check_imported(struct forget *forget, struct error *error)
{
    const struct model *model = forget->session.model;
    for (size_t i = 0; i < model->relations.count; i++) {
        const struct relation *relation = model->relations.items[i];
        bool awaits_import = false;
        if ((admin_command_names_target(&forget->command, relation) ||
             admin_command_names_user(&forget->command, model, relation)) &&
            !redis_awaits_import(forget->session.redis, relation, &awaits_import, error))
            return false;
        if (awaits_import)
            return FAIL(error, ERROR_NO,
                        "%s has keys that MySQL may lack: run `likesync import` first",
                        relation->name);
    }
    return true;
}

static bool append_and_wait(void *context, struct error *error)
{
    struct forget *forget = context;
    struct admin_session *session = &forget->session;
    void *id = arena_string(&forget->arena, forget->command.id);
    struct entry_id entry = {0};
    return check_imported(forget, error) &&
           redis_append_admin_commands(session->redis, ADMIN_FORGET, forget->command.type, "",
                                       &(struct list){&id, .count = 1}, &entry, error) &&
           admin_session_wait(session, error) &&
           db_require_no_dead_letter(session->db, entry, error);
}

bool forget_run(struct config *config, const char *type, const char *id, struct error *error)
{
    struct forget forget = {admin_session_new(config)};
    bool ok = admin_session_open(&forget.session, error) && decode(&forget, type, id, error) &&
              admin_session_run(&forget.session, append_and_wait, &forget, error);
    arena_free(&forget.arena);
    admin_session_free(&forget.session);
    return ok;
}
