#include "commands/table.h"

#define CALL (FLAG_JSON | FLAG_TIMEOUT)

/* clang-format off */
const struct command commands[] = {
    {"init", "", FLAG_PRINT | FLAG_SUGGEST, command_init,
     "Create the tables that are missing, and install the Redis functions"},
    {"run", "", FLAG_DRAIN, command_run,
     "Run the daemon in the foreground"},
    {"status", "", FLAG_JSON | FLAG_WATCH, command_status,
     "Show the daemon's state, the backlog and the dead letters"},
    {"wait", "", FLAG_TIMEOUT, command_wait,
     "Return once all that the stream holds now is in MySQL, and the cache agrees"},
    {"warm", "", 0, command_warm,
     "Load the cache from MySQL"},
    {"dead list", "", FLAG_JSON, command_dead_list,
     "List the events that could not be stored, each with its reason"},

    {"like", "TYPE ID USER", CALL, command_write,
     "Record a like"},
    {"unlike", "TYPE ID USER", CALL, command_write,
     "Withdraw a like"},
    {"toggle", "TYPE ID USER", CALL, command_write,
     "Record a like, or withdraw it if it holds"},
    {"likes", "TYPE VIEWER ID...", CALL, command_states,
     "Show each id's likes, and whether the viewer likes it"},
    {"received", "USER", CALL, command_number,
     "Show how many likes an author has received"},
    {"follow", "TYPE ID USER", CALL, command_write,
     "Record a follow"},
    {"unfollow", "TYPE ID USER", CALL, command_write,
     "Withdraw a follow"},
    {"follows", "TYPE VIEWER ID...", CALL, command_states,
     "Show each id's followers, and whether the viewer follows it"},
    {"followers", "TYPE VIEWER ID OFFSET LIMIT", CALL, command_list,
     "List who follows an id, newest first"},
    {"followees", "TYPE VIEWER USER OFFSET LIMIT", CALL, command_list,
     "List what a user follows, newest first"},

    {"add", "VERB TYPE ID USER", CALL, command_write,
     "As like, for any relation's verb"},
    {"remove", "VERB TYPE ID USER", CALL, command_write,
     "As unlike, for any relation's verb"},
    {"flip", "VERB TYPE ID USER", CALL, command_write,
     "As toggle, for any relation's verb"},
    {"states", "VERB TYPE VIEWER ID...", CALL, command_states,
     "As likes, for any relation's verb"},
    {"users", "VERB TYPE VIEWER ID OFFSET LIMIT", CALL, command_list,
     "As followers, for any relation's verb"},
    {"targets", "VERB TYPE VIEWER USER OFFSET LIMIT", CALL, command_list,
     "As followees, for any relation's verb"},
    {0},
};

const struct flag_info flag_infos[] = {
    {FLAG_PRINT, "print", 0, NULL, "Print the SQL for a DBA instead, and touch no server"},
    {FLAG_SUGGEST, "suggest", 0, NULL, "Print a config for the tables that are there, and change nothing"},
    {FLAG_DRAIN, "drain", 0, NULL, "Exit once the backlog is empty, or when a server fails"},
    {FLAG_JSON, "json", 0, NULL, "Print JSON"},
    {FLAG_WATCH, "watch", 0, NULL, "Print a line each second until interrupted"},
    {FLAG_TIMEOUT, "timeout", 0, "DURATION", "Give up after this long (default 30s)"},
    {FLAG_CONFIG, "config", 'c', "FILE", "The config; else $LIKESYNC_CONFIG, else the installed one"},
    {FLAG_HELP, "help", 'h', NULL, "Show this help"},
    {FLAG_VERSION, "version", 0, NULL, "Show the version"},
    {0},
};
/* clang-format on */
