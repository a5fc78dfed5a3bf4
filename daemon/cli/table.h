/* Every command and flag, declared once for parsing and for help. A zeroed row ends each table. */
#ifndef COMMANDS_TABLE_H
#define COMMANDS_TABLE_H

#include "cli/command.h"

#define DURATION "DURATION"
#define EXIT_CODES "0 done, 1 the answer is no, 2 bad usage or config, 3 a server failed."

enum { FLAGS_OF_ALL = FLAG_CONFIG | FLAG_HELP | FLAG_VERSION };

struct flag_info {
    enum flag flag;
    const char *name;
    char letter;       /* or 0 */
    const char *value; /* what it takes, or NULL */
    const char *summary;
    size_t field; /* of the invocation, for its value: an int64_t for a DURATION, else a string */
};

extern const struct command commands[];
extern const struct flag_info flag_infos[];

#endif
