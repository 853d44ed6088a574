"""Seeded random items, and random queries that often match them."""

import json
from dataclasses import dataclass

# The index keeps 128 bytes of a string, and a continuation token 512.
LONG = [
    "x" * 127,
    "x" * 128,
    "x" * 127 + "é",
    *("x" * n + end for n in (128, 600) for end in "abc"),
]
STRINGS = ["", "a", "A", "ab", "abc", "a\0", "a\0b", "b", "é", "😀", *LONG]
NUMBERS = [0, -0.0, 1, 2, 3, -1, 0.5, -2.5, 1e300, -1e-300, 2**53]
SCALARS = [None, True, False, *NUMBERS, *STRINGS]
NESTED = [[], [1], [1, "a"], {}, {"x": 1}]
TENANTS = ["t0", "t1", "t2", "t3", 7, None]
USERS = ["u0", "u1", "u2", 5]

# What each path mostly holds. `n` is selective and `g` is not, so that every plan gets its turn.
DOMAINS = {
    "a": SCALARS + NESTED,
    "s": STRINGS,
    "n": list(range(200)),
    "g": [0, 1, 2],
    "flag": [True, False],
    "o.x": SCALARS,
    "tenant": TENANTS,
    "user": USERS,
}
COMPOSITES = [
    [("g", False), ("n", False)],
    [("a", False), ("s", True)],
    [("s", True), ("a", False), ("o.x", False)],
]


def random_item(rng, number):
    item = {"id": f"i{number}", "tenant": rng.choice(TENANTS), "user": rng.choice(USERS)}
    for name in ("a", "s", "n", "g", "flag"):
        if rng.random() < 0.85:
            item[name] = rng.choice(DOMAINS[name] if rng.random() < 0.95 else SCALARS)
    if rng.random() < 0.7:
        item["o"] = {"x": rng.choice(SCALARS)} if rng.random() < 0.8 else rng.choice(NESTED)
    if rng.random() < 0.8:
        item["tags"] = rng.choices(SCALARS + NESTED, k=rng.randrange(4))
    item["lines"] = [
        {"q": rng.randrange(6), "s": rng.choice(STRINGS)} for _ in range(rng.randrange(3))
    ]
    return item


def literal(rng, domain):
    if rng.random() < 0.03:
        return rng.choice(["undefined", "NaN", "Infinity", "-Infinity"])
    return json.dumps(rng.choice(domain if rng.random() < 0.9 else SCALARS + NESTED))


def predicate(rng, path, domain):
    one, two, three = (literal(rng, domain) for _ in range(3))
    operator = rng.choice(["=", "!=", "<", "<=", ">", ">="])
    text = rng.choice(STRINGS)
    many = ", ".join(literal(rng, domain) for _ in range(rng.choice([1, 3, 12])))
    kind = rng.choice(["DEFINED", "DEFINED", "NULL", "BOOL", "NUMBER", "STRING", "ARRAY", "OBJECT"])
    function = rng.choice(["STARTSWITH", "STARTSWITH", "ENDSWITH", "CONTAINS", "STRINGEQUALS"])
    return rng.choice(
        [
            *[f"{path} = {one}", f"{path} {operator} {one}"] * 3,
            f"{one} {operator} {path}",
            f"({path} BETWEEN {one} AND {two})",
            f"({path} > {one} AND {path} <= {two} AND {path} {operator} {three})",
            f"{path} IN ({many})",
            f"ARRAY_CONTAINS({json.dumps(rng.choices(domain, k=3))}, {path})",
            f"IS_{kind}({path})",
            f"NOT IS_{kind}({path})",
            f"{function}({path}, {json.dumps(text)}{rng.choice(['', '', ', true', ', false'])})",
            f"{path} LIKE {json.dumps(text + rng.choice(['%', '_', '', '%b']))}",
            rng.choice([path, f"NOT {path}"]),
        ]
    )


def array_predicate(rng):
    sought = rng.choice(SCALARS + NESTED)
    line = {"q": rng.randrange(6)} | rng.choice([{}, {"s": rng.choice(STRINGS)}])
    lines = f"{predicate(rng, 'l.q', list(range(6)))} AND {predicate(rng, 'l.s', STRINGS)}"
    return rng.choice(
        [
            f"ARRAY_CONTAINS(c.tags, {json.dumps(sought)})",
            f"ARRAY_CONTAINS(c.lines, {json.dumps(line)}{rng.choice(['', ', true'])})",
            f"EXISTS(SELECT 1 FROM e IN c.tags WHERE {predicate(rng, 'e', SCALARS)})",
            f"EXISTS(SELECT 1 FROM l IN c.lines WHERE {lines})",
            predicate(rng, "c.tags[0]", SCALARS),
        ]
    )


def condition(rng, depth=0):
    roll = rng.random()
    if depth < 2 and roll < 0.4:
        parts = [condition(rng, depth + 1) for _ in range(rng.choice([2, 2, 3]))]
        return f"({rng.choice([' AND ', ' OR ']).join(parts)})"
    if depth < 2 and roll < 0.45:
        return f"NOT ({condition(rng, depth + 1)})"
    if roll > 0.85:
        return array_predicate(rng)
    name = rng.choice(list(DOMAINS))
    return predicate(rng, f"c.{name}", DOMAINS[name])


@dataclass
class Selection:
    join: str
    where: str | None
    key: list  # A whole key, a prefix, or empty.

    @property
    def source(self):
        return f"FROM c{self.join}" + (f" WHERE {self.where}" if self.where else "")

    @property
    def opaque_source(self):
        """The same rows, with the key in the filter and the filter hidden from every planner."""
        levels = zip(("c.tenant", "c.user"), self.key, strict=False)
        tests = [f"({self.where or 'true'})", *(f"{p} = {json.dumps(v)}" for p, v in levels)]
        return f"FROM c{self.join} WHERE IIF({' AND '.join(tests)}, true, false)"


def random_selection(rng):
    key = [rng.choice(TENANTS), rng.choice(USERS)][: rng.choice([0, 0, 0, 0, 1, 2])]
    roll = rng.random()
    if roll < 0.15:
        parts = [predicate(rng, "t", SCALARS), rng.choice(["AND", "OR"]), condition(rng, 1)]
        return Selection(" JOIN t IN c.tags", " ".join(parts), key)
    return Selection("", condition(rng) if roll < 0.92 else None, key)


def random_order(rng):
    """A list of (path, descending) that the test's indexing policy serves."""
    columns = rng.choice([[(name, False)] for name in ("a", "s", "n", "o.x")] + COMPOSITES)
    reverse = rng.random() < 0.5
    return [(name, descending != reverse) for name, descending in columns]


def confine(rng, selection, order):
    """Adds equalities on leading sort columns and a test of the next, which bound an index walk."""
    names = [name for name, _ in order][: rng.randint(1, 2)]
    tests = [f"c.{name} = {literal(rng, DOMAINS[name])}" for name in names[:-1]]
    tests.append(predicate(rng, f"c.{names[-1]}", DOMAINS[names[-1]]))
    if selection.where and rng.random() < 0.3:
        tests.append(f"({selection.where})")
    selection.where = " AND ".join(tests)
