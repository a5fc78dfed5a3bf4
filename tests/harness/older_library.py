"""Makes the installed functions look like an earlier release's."""
import re


def install_older_library(rig):
    code = rig.redis.execute_command("FUNCTION", "LIST", "WITHCODE")[0][-1]
    older = re.sub(r"DIGEST = \d+, '\w+'", "DIGEST = 0, 'older'", code)
    older = older.replace("on_stream('claim'", "on_stream('former_claim'")
    rig.redis.execute_command("FUNCTION", "LOAD", "REPLACE", older)
