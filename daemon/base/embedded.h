/* Files that the build puts into the program, so that it runs with no checkout. */
#ifndef BASE_EMBEDDED_H
#define BASE_EMBEDDED_H

extern const char embedded_library[]; /* daemon/redis/lua, as one Redis library */
extern const char embedded_library_digest[];
extern const int embedded_library_revision;
extern const char embedded_script[]; /* the applications' part of that, for EVAL */

extern const char embedded_own_tables[];     /* sql/likesync.sql */
extern const char embedded_default_config[]; /* etc/likesync.conf */
extern const char embedded_config_path[];    /* where that is installed, from the program */

#endif
