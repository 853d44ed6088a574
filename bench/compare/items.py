"""The benchmark's items: 1 KB and 20 properties, all derived from the item's number.

Each load generator fills in the same template, so every peer stores the same data.
"""

import os
import random
import shutil
import string
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

KEYS, CATEGORIES = 1000, 20

# Each slot holds number * factor % modulus.
ORDER = (7919, 1000003)
SLOTS = [(1, 10**9), (1, KEYS), ORDER, (1, CATEGORIES)] + [
    (factor, modulus) for factor in (31, 577, 7001, 104729) for modulus in (50, 5000, 500009)
]
# The text is cut from made-up prose at such an offset, so that it does not compress away.
TEXT_SIZE, TEXT_OFFSET = 730, (7717, 100003)
_MEASURES = [f'"n{place}":%s' if place % 2 else f'"s{place}":"value-%s"' for place in range(12)]
TEMPLATE = (
    '{"id":"%s","pk":%s,"order":%s,"category":"c%s",'
    + ",".join(_MEASURES)
    + ',"paid":true,"note":null,"text":"%s","visits":%s}'
)


def make_prose(size: int) -> str:
    """Words with the skewed frequencies of a real language."""
    rng = random.Random(0)
    words = ["".join(rng.choices(string.ascii_lowercase, k=rng.randint(2, 9))) for _ in range(5000)]
    weights = [1 / rank for rank in range(1, len(words) + 1)]
    return " ".join(rng.choices(words, weights, k=size // 3))[:size]


PROSE = make_prose(TEXT_OFFSET[1] + TEXT_SIZE)


def item_text(number: int) -> str:
    start = number * TEXT_OFFSET[0] % TEXT_OFFSET[1]
    values = [number * factor % modulus for factor, modulus in SLOTS]
    return TEMPLATE % (*values, PROSE[start : start + TEXT_SIZE], 0)


def order_of(number: int) -> int:
    return number * ORDER[0] % ORDER[1]


def write_part(path: Path, numbers: range) -> Path:
    with path.open("w") as file:
        file.writelines(item_text(number) + "\n" for number in numbers)
    return path


def write_items(path: Path, numbers: range) -> Path:
    """As JSON lines."""
    size = len(numbers) // (os.cpu_count() or 1) + 1
    shares = [numbers[start : start + size] for start in range(0, len(numbers), size)]
    parts = [path.with_suffix(f".{share.start}") for share in shares]
    with ProcessPoolExecutor() as pool, path.open("wb") as whole:
        for part in pool.map(write_part, parts, shares):
            with part.open("rb") as file:
                shutil.copyfileobj(file, whole)
            part.unlink()
    return path
