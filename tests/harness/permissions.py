"""The Redis users and MySQL grants that docs/security.md gives, read from that page."""
import re

from harness.deployment import ROOT

MANUAL = (ROOT / "docs/security.md").read_text()
ACLS = {
    words[2]: words
    for block in re.findall(r"^ACL SETUSER.*(?:\n  .*)*", MANUAL, re.M)
    if (words := block.split())
}
GRANTS = re.findall(r"^GRANT (.*?) +ON (\S+) +TO", MANUAL, re.M)
AS_DAEMON = 'user = "likesync"; password = "PASSWORD";'
