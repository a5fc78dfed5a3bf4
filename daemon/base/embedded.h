/* Files that the build puts into the program, so that it runs with no checkout. */
#ifndef BASE_EMBEDDED_H
#define BASE_EMBEDDED_H

extern const char embedded_library[]; /* the .lua files, joined into one Redis library */
extern const char embedded_library_digest[];
extern const int embedded_library_revision;
extern const char embedded_library_script[]; /* the whole library, for EVAL */
extern const char embedded_script[];         /* the functions for applications, for EVAL */

extern const char embedded_own_tables[];     /* sql/likesync.sql */
extern const char embedded_default_config[]; /* etc/likesync.conf */
extern const char embedded_config_path[];    /* its installed path, relative to the program */

#endif
