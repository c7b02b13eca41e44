"""What no faster loop can save: `python floor.py INPUT OUTPUT_BYTES COMMAND...`

It reads the input and writes that many bytes, and then runs the command on a tiny dump, which is all start-up.
"""

import os
import sys

from dumpview.__main__ import main

path, output_bytes, *words = sys.argv[1:]
block = bytearray(1 << 20)
with open(path, "rb", buffering=0) as file:
    while file.readinto(block):
        pass
left = int(output_bytes)
while left:
    left -= os.write(1, memoryview(block)[:left])
sys.argv[1:] = [*words, os.path.join(os.path.dirname(__file__), "../samples/dump.bin")]
main()
