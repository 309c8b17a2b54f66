"""The slips that a buggy compiler makes."""

import struct


def split(binary):
    words, instructions = list(struct.unpack(f"<{len(binary) // 4}I", binary))[5:], []
    while words:
        instructions.append(words[: words[0] >> 16])
        del words[: words[0] >> 16]
    return instructions


def damage(binary, rng):
    code = split(binary)
    at = rng.randrange(1, len(code))
    slip = rng.randrange(5)
    if slip == 0:
        del code[at]
    elif slip == 1:
        code.insert(rng.randrange(len(code)), code.pop(at))
    elif slip == 2:
        code[at][0] = code[at][0] & ~0xFFFF | rng.choice(code)[0] & 0xFFFF
    elif len(code[at]) > 1:
        code[at][rng.randrange(1, len(code[at]))] = rng.choice(rng.choice(code)[1:] or [0])
    words = [word for instruction in code for word in instruction]
    return binary[:20] + struct.pack(f"<{len(words)}I", *words)
