"""A compiler that copies its input, but for the bugs named: planted.py BUG,BUG INPUT OUTPUT"""

import os
import sys
import time
from array import array

FUNCTION, STORE, IN_BOUNDS_ACCESS_CHAIN, SELECTION_MERGE, BRANCH_CONDITIONAL = 54, 62, 66, 247, 250
GREATER, GREATER_OR_EQUAL = 172, 174

bugs, words = sys.argv[1].split(","), array("I")
with open(sys.argv[2], "rb") as file:
    words.frombytes(file.read())
output, at, comparisons = words[:5], 5, []
while at < len(words):
    opcode, it = words[at] & 0xFFFF, words[at : at + (words[at] >> 16)]
    at += len(it)
    if "abort" in bugs and opcode == FUNCTION and it[3]:
        print(f"inline.cpp:12: assertion failed for %{it[2]} in {sys.argv[2]} <script>", file=sys.stderr, flush=True)
        os.abort()
    if "error" in bugs and opcode == SELECTION_MERGE and it[2]:
        sys.exit(f"reading\nerror: cannot flatten block {it[1]} at word {at}")
    if "hang" in bugs and opcode == FUNCTION and it[3]:
        time.sleep(600)
    if "hoard" in bugs:
        bytearray(1 << 30)
    if "flaky" in bugs and opcode == FUNCTION and it[3]:
        sys.exit(f"error: {os.urandom(8).translate(bytes(97 + byte % 26 for byte in range(256))).decode()}")
    if "weights" in bugs and opcode == BRANCH_CONDITIONAL and len(it) > 4:
        it[2], it[3] = it[3], it[2]
    if "invalid" in bugs and opcode == IN_BOUNDS_ACCESS_CHAIN:
        it[3] = it[1]
    if opcode == STORE and len(it) > 3:
        bugs += ["edge"] * ("edge-if-access" in bugs)
    if opcode == GREATER:
        comparisons.append(len(output))
    if not ("volatile" in bugs and opcode == STORE and len(it) > 3):
        output += it
for at in comparisons if "edge" in bugs else []:
    output[at] += GREATER_OR_EQUAL - GREATER
with open(sys.argv[3], "wb") as file:
    output.tofile(file)
