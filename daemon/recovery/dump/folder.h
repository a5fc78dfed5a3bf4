/* Reads a dump that is a folder. Only the files of the wanted tables are opened. */
#ifndef DUMP_FOLDER_H
#define DUMP_FOLDER_H

#include "recovery/dump/parser.h"

/* folder.c */

struct folder {
    struct reader *reader;
    struct list names;  /* const char *: its files, in strcmp's order */
    struct input whole; /* has no bytes, and serves to report what is wrong with the folder */
    struct arena arena;
};

/* For `return REFUSE_FOLDER(...)`. */
#define REFUSE_FOLDER(folder, ...) (input_fail(&(folder)->whole, 0, __VA_ARGS__), false)

/* Finds out which tool has written the folder, and reads it. */
MUST_CHECK bool folder_read(struct reader *reader);

/* Returns the path of the file with this name, or NULL if the folder has none. */
PRINTF_LIKE(2) const char *folder_find(struct folder *folder, const char *format, ...);

/* The length of a file's name without ".gz" or ".zst". */
size_t folder_uncompressed_length(const char *name);

/* Copies a file's name without the extension, and without ".gz" or ".zst" after that. Returns false
 * if the file has another extension. */
bool folder_stem(const char *name, const char *extension, struct name *stem);

/* One file for each tool. */

MUST_CHECK bool mydumper_read(struct folder *folder);
MUST_CHECK bool mysqldump_tab_read(struct folder *folder);
MUST_CHECK bool mysql_shell_read(struct folder *folder);

/* text_rows.c */

struct text_format {
    const char *separator, *line_end; /* not empty, and shorter than INPUT_AHEAD */
    char escape;
    char quote; /* around values; 0 for none */
};

/* Reads a file of rows, whose values are in the order of the layout's `all_columns`. Sets `size` to
 * its number of bytes, after decompression. */
MUST_CHECK bool text_rows_read(struct reader *reader, const char *path, struct table_layout *layout,
                               const struct text_format *format, uint64_t *size);

#endif
