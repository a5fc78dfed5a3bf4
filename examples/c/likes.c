/* A like button, a page of posts and a list of followers.
 *
 *   cc likes.c $(pkg-config --cflags --libs likesync) -o likes && ./likes 127.0.0.1 6379 */
#include <likesync.h>

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

static enum likesync_status browse(struct likesync *client, const char *user)
{
    struct likesync_change change;
    enum likesync_status status = likesync_toggle(client, "post", "65", user, &change);
    if (status != LIKESYNC_OK)
        return status;
    printf("%s post 65\n", change.state ? "liked" : "unliked");

    const char *posts[] = {"65", "66"};
    struct likesync_state states[2];
    status = likesync_likes(client, "post", user, posts, 2, states);
    if (status != LIKESYNC_OK)
        return status;
    for (size_t i = 0; i < 2; i++)
        printf("post %s: likes=%" PRId64 " mine=%d\n", posts[i], states[i].count, states[i].state);

    status = likesync_follow(client, "user", "9", user, &change);
    if (status != LIKESYNC_OK)
        return status;
    struct likesync_member members[10];
    struct likesync_page page;
    status = likesync_followers(client, "user", user, "9", 0, 10, members, &page);
    for (size_t i = 0; i < page.count; i++)
        printf("user %s follows user 9\n", members[i].id);
    return status;
}

int main(int argc, char **argv)
{
    const char *host = argc > 1 ? argv[1] : "127.0.0.1";
    int port = argc > 2 ? (int)strtol(argv[2], NULL, 10) : 6379;
    struct likesync *client = likesync_open(host, port, 2000, NULL);
    if (!client)
        return EXIT_FAILURE;
    enum likesync_status status = browse(client, "34");
    if (status != LIKESYNC_OK)
        fprintf(stderr, "%s\n", likesync_error(client));
    likesync_close(client);
    return status == LIKESYNC_OK ? EXIT_SUCCESS : EXIT_FAILURE;
}
