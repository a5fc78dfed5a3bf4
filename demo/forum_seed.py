"""The forum's first users, posts, likes and follows."""
import secrets

HANDLES = "otter heron beaver newt kingfisher vole dragonfly moorhen trout toad".split()
ACCOUNTS = {handle: f"{handle}-swims" for handle in HANDLES[:3]}

POSTS = [  # the author, the title, the text, and how many like it
    (5, "The best branch for fishing", "The willow by the weir, at dawn. Please queue.", 3),
    (3, "The dam is finished", "It took 412 sticks. Each was counted exactly once.", 8),
    (2, "Try expiring the cache", "The keys come back from MySQL, with the same counts.", 4),
    (4, "Try stopping the daemon", "Your likes still show, and wait in the backlog.", 2),
    (1, "Welcome to the riverbank", "Log in, like something, and watch it reach MySQL.", 6),
]
COMMENTS = [  # the author, the post, the text, and how many like it
    (2, 5, "I stood still for an hour, and my like was still there.", 3),
    (6, 5, "Comments can be liked too.", 1),
    (9, 2, "Some of us were using that river.", 5),
    (1, 1, "Is there a branch for those who swim?", 0),
]
FOLLOWS = [(1, user) for user in range(3, 11)] + [(user, 1) for user in range(4, 11)] + [(2, 3)]


def seed(store, likesync):
    for handle in HANDLES:
        store.add_user(handle, handle.title(), ACCOUNTS.get(handle) or secrets.token_hex())
    for kind, add, rows in (
        ("post", store.add_post, POSTS),
        ("comment", store.add_comment, COMMENTS),
    ):
        for *fields, likes in rows:
            target = add(*fields)
            for user in range(len(HANDLES), len(HANDLES) - likes, -1):
                likesync.like(kind, target, user)
    for followee, user in FOLLOWS:
        likesync.follow("user", followee, user)
