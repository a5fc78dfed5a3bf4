"""The demo's view behind the forum. An application has nothing like it."""
