"""Reads a change feed range by range, as the SDKs do."""

LATEST = {"a-im": "Incremental Feed"}
ALL = {"a-im": "Full-Fidelity Feed"}


def now(rest, path, mode):
    reply = rest.get(f"{path}/docs", mode | {"if-none-match": "*"}).expect(304)
    assert reply.headers["x-ms-item-count"] == "0"
    return mode | {"if-none-match": reply.headers["etag"]}


class Follower:
    """Keeps a position for each span of the hash space, and cuts a span when its range is gone."""

    def __init__(self, rest, path, mode, page_size=3):
        self.rest, self.path, self.pages = rest, path, []
        mode = mode | {"x-ms-max-item-count": page_size}
        self.spans = [
            (low, high, now(rest, path, mode | {"x-ms-documentdb-partitionkeyrangeid": range_id}))
            for range_id, low, high in self._ranges()
        ]

    @property
    def rows(self):
        return [row for page in self.pages for row in page]

    def _ranges(self):
        ranges = self.rest.get(f"{self.path}/pkranges").expect(200).json["PartitionKeyRanges"]
        return [(each["id"], each["minInclusive"], each["maxExclusive"]) for each in ranges]

    def read_a_page_of_each_span(self):
        """Whether there was news. A failure leaves it where it was."""
        ranges, spans, pages = self._ranges(), [], []
        for start, end, headers in self.spans:
            for range_id, range_start, range_end in ranges:
                low, high = max(start, range_start), min(end, range_end)
                if low < high:
                    scope = {
                        "x-ms-documentdb-partitionkeyrangeid": range_id,
                        "x-ms-start-epk": low,
                        "x-ms-end-epk": high,
                    }
                    reply = self.rest.get(f"{self.path}/docs", headers | scope)
                    if reply.status != 304:
                        pages.append(reply.expect(200).json["Documents"])
                    spans.append((low, high, headers | {"if-none-match": reply.headers["etag"]}))
        self.spans = spans
        self.pages += pages
        return any(pages)
