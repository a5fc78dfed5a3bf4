"""What is installed beside the program."""
import os
import re
import shutil
import subprocess

import pytest
from harness.deployment import ROOT


def output(*command, **options):
    return subprocess.run(command, check=True, capture_output=True, text=True, **options)


@pytest.fixture(scope="module")
def prefix(tmp_path_factory):
    prefix = tmp_path_factory.mktemp("prefix")
    output("cmake", "--install", os.environ["LIKESYNC_BUILD"], "--prefix", prefix)
    return prefix


def man(page):
    done = output("man", "--warnings", "-l", page, env={**os.environ, "MANWIDTH": "300"})
    assert done.stderr == ""
    return " ".join(done.stdout.split())


def test_the_man_pages_say_what_help_says(prefix):
    def helps(*words):
        return output(prefix / "bin/likesync", *words, "--help").stdout

    page = man(prefix / "share/man/man1/likesync.1.gz")
    listing = helps().split("Commands:\n")[1].split("\n\n")[0].splitlines()
    assert len(listing) > 20
    for line in listing:
        usage, summary, options = helps(*re.match(r" *([a-z ]+)", line)[1].split()).split("\n\n")
        assert " ".join([*usage.replace("[OPTION...]", "").split()[2:], summary]) in page
        for option in options.splitlines()[1:]:
            assert " ".join(option.split()) in page
    config = " ".join((prefix / "etc/likesync.conf").read_text().split())
    assert config in man(prefix / "share/man/man5/likesync.conf.5.gz")


@pytest.mark.parametrize(
    "typed, offered",
    [
        ("rec", "received reconcile"),
        ("dead ", "drop list retry"),
        ("dead retry --a", "--all"),
        ("-c my.conf run --d", "--drain"),
        ("--ver", "--version"),
        ("-c ", ""),
        ("replay ", ""),
    ],
)
def test_bash_completes_commands_and_their_flags(prefix, typed, offered):
    script = (
        'source "$0"; COMP_WORDS=(likesync "$@"); COMP_CWORD=$#; _likesync; echo ${COMPREPLY[@]}'
    )
    completion = prefix / "share/bash-completion/completions/likesync"
    done = output("bash", "-c", script, completion, *typed.split(" "))
    assert sorted(set(done.stdout.split())) == offered.split()


def test_the_installed_program_finds_its_config_and_keeps_it(bare, tmp_path):
    prefix = tmp_path / "prefix"
    install = ["cmake", "--install", os.environ["LIKESYNC_BUILD"], "--prefix", prefix]
    subprocess.run(install, check=True)
    assert (prefix / "etc/likesync.conf").read_text() == (ROOT / "etc/likesync.conf").read_text()
    shutil.copy(bare.config, prefix / "etc/likesync.conf")
    subprocess.run(install, check=True)
    environment = {name: value for name, value in os.environ.items() if "LIKESYNC" not in name}
    for args in (["init"], ["follow", "user", "1", "2"], ["run", "--drain"]):
        subprocess.run([prefix / "bin/likesync", *args], check=True, cwd="/", env=environment)
    assert bare.sql("SELECT entity_id, user_id FROM follow") == [(1, 2)]
