"""Seeds that depend on where a draw is made, never on when or by which worker."""

import hashlib


def derive_seed(seed: int, *place: object) -> int:
    digest = hashlib.sha256(repr((seed, *map(str, place))).encode()).digest()
    return int.from_bytes(digest[:4]) >> 1
