"""The benchmark's items: 1 KB and 20 properties, all derived from the item's number.

Each load generator fills in the same template, so every peer stores the same data.
"""

KEYS, CATEGORIES = 1000, 20

# Each slot holds number * factor % modulus. The last is left to the caller.
SLOTS = [(1, 10**9), (1, KEYS), (7919, 1000003), (1, CATEGORIES)] + [
    (factor, modulus) for factor in (31, 577, 7001, 104729) for modulus in (50, 5000, 500009)
]
_MEASURES = [f'"n{place}":%s' if place % 2 else f'"s{place}":"value-%s"' for place in range(12)]
_PROSE = "Packed with care and sent by the next post. " * 16
TEMPLATE = (
    '{"id":"%s","pk":%s,"order":%s,"category":"c%s",'
    + ",".join(_MEASURES)
    + f',"paid":true,"note":null,"text":"{_PROSE}","visits":%s}}'
)


def item_text(number: int, visits: int = 0) -> str:
    return TEMPLATE % (*(number * factor % modulus for factor, modulus in SLOTS), visits)


def order_of(number: int) -> int:
    factor, modulus = SLOTS[2]
    return number * factor % modulus
