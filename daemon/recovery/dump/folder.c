/* Lists a dump's folder, and tells by the names of its files which tool has written it. */
#include "recovery/dump/folder.h"

#include <dirent.h>
#include <errno.h>
#include <fnmatch.h>
#include <string.h>

/* The first pattern that any file matches decides. A folder that lacks its tool's own marker must
 * still be recognised, so that the error can say what is missing. */
static const struct {
    const char *pattern;
    bool (*read)(struct folder *folder);
} tools[] = {
    {"@.*", mysql_shell_read},
    {"metadata", mydumper_read},
    {"metadata.partial*", mydumper_read},
    {"*-schema.sql*", mydumper_read},
    {"*.txt*", mysqldump_tab_read},
};

static int compare_names(const void *a, const void *b)
{
    return strcmp(*(const char *const *)a, *(const char *const *)b);
}

/* Leaves out hidden files, such as the "._" twin that macOS gives each file in an archive. */
static bool list_files(struct folder *folder)
{
    DIR *listing = opendir(folder->whole.path);
    if (!listing)
        return REFUSE_FOLDER(folder, "cannot open it: %s", strerror(errno));
    for (const struct dirent *entry; (errno = 0, entry = readdir(listing));)
        if (entry->d_name[0] != '.')
            list_append_in(&folder->arena, &folder->names,
                           arena_string(&folder->arena, entry->d_name));
    bool ok = errno == 0 || REFUSE_FOLDER(folder, "cannot list it: %s", strerror(errno));
    closedir(listing);
    list_sort(&folder->names, compare_names);
    return ok;
}

const char *folder_find(struct folder *folder, const char *format, ...)
{
    const char *base = folder->whole.path;
    struct text path = {0};
    text_format(&path, "%s%s", base, base[strlen(base) - 1] == '/' ? "" : "/");
    size_t name_start = path.length;
    va_list args;
    va_start(args, format);
    text_format_list(&path, format, args);
    va_end(args);
    bool exists = list_find(&folder->names, text_string(&path) + name_start, compare_names);
    const char *found = exists ? arena_string(&folder->arena, text_string(&path)) : NULL;
    text_free(&path);
    return found;
}

size_t folder_uncompressed_length(const char *name)
{
    const char *dot = strrchr(name, '.');
    bool is_compressed = dot && (strcmp(dot, ".gz") == 0 || strcmp(dot, ".zst") == 0);
    return is_compressed ? (size_t)(dot - name) : strlen(name);
}

bool folder_stem(const char *name, const char *extension, struct name *stem)
{
    size_t length = folder_uncompressed_length(name);
    size_t kept = length - MIN(strlen(extension), length);
    *stem = name_of((struct span){name, kept});
    return span_is((struct span){name + kept, length - kept}, extension);
}

static bool read_files(struct folder *folder)
{
    for (size_t i = 0; i < COUNT_OF(tools); i++)
        for (size_t j = 0; j < folder->names.count; j++)
            if (fnmatch(tools[i].pattern, folder->names.items[j], 0) == 0)
                return tools[i].read(folder);
    return REFUSE_FOLDER(folder, "this folder is not a dump by mydumper, mysqldump --tab or MySQL "
                                 "Shell: give such a folder, or one SQL file");
}

bool folder_read(struct reader *reader)
{
    struct folder folder = {reader, .whole = {.path = reader->request->path, reader->error}};
    bool ok = list_files(&folder) && read_files(&folder) &&
              catalog_check(&reader->catalog, &folder.whole);
    arena_free(&folder.arena);
    return ok;
}
