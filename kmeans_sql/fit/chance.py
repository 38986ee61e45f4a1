"""Seeded randomness. In SQL it comes from each point's hash, never from the order of rows."""

import random

PRIME = 2**31 - 1


class Chance(random.Random):
    def hash_arguments(self) -> dict[str, int]:
        """`a` and `b` for the `uniform` macro: a new random number for every point."""
        return {"a": self.randrange(2**20, PRIME // 2), "b": self.randrange(PRIME)}
