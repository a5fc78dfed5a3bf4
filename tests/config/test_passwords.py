"""Passwords from the config, a file or the environment. No message may show one."""
from pathlib import Path

import pytest


def give_passwords(rig, setting):
    rig.redis.execute_command("ACL", "SETUSER", "app", "on", ">secret", "~*", "&*", "+@all")
    rig.configure(redis='user = "app"; password = "secret";')
    rig.config.write_text(rig.config.read_text().replace('password = "secret";', setting))


@pytest.mark.parametrize("saved", [b"secret", b"secret\n", b"\xef\xbb\xbfsecret\r\n\r\n"])
def test_a_password_file_may_be_as_editors_save_it(rig, saved):
    (rig.folder / "password").write_bytes(saved)
    give_passwords(rig, f'password_file = "{rig.folder}/password";')
    rig.drain()


@pytest.mark.parametrize(
    "saved, cause",
    [("secret".encode("utf-16"), "UTF-16"), (b"", "one line"), (b"a\nsecret\n", "one line")],
)
def test_a_bad_password_file_is_named_but_not_shown(rig, saved, cause):
    (rig.folder / "password").write_bytes(saved)
    give_passwords(rig, f'password_file = "{rig.folder}/password";')
    message = rig.stderr_of("status", code=2)
    assert cause in message and "secret" not in message


def test_a_password_from_the_environment_shows_nowhere(rig):
    give_passwords(rig, 'password_env = "WORD";')
    assert "no variable" in rig.stderr_of("status", code=2)
    rig.environment["WORD"] = "secret"
    shown = Path(f"/proc/{rig.start().pid}/cmdline").read_text()
    for word, code in (("secret", 0), ("wrong secret", 3)):
        rig.environment["WORD"] = word
        for command in ("status", "check", "init"):
            done = rig.run(command, code=code)
            shown += done.stdout + done.stderr
    assert "secret" not in shown + rig.log.read_text()


@pytest.mark.parametrize(
    "typed",
    ["password = secret;", "password = 'secret';", 'password = "secret;', 'password = ["secret"];']
    + ['pasword = "secret";', 'password_env = "secret";', "password = “secret”;"],
)
def test_a_config_error_does_not_quote_the_password(rig, typed):
    give_passwords(rig, typed)
    assert "secret" not in rig.stderr_of("status", code=2)
