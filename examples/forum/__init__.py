"""A small forum on likesync. `./dev demo --web` runs it."""
