// The JavaScript SDK merges queries over flights-20k.json on five partitions.
import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { after, before, describe, test } from "node:test";
import { createContainer, dataset, startServer } from "./harness.js";

const flights = JSON.parse(readFileSync(dataset("flights-20k.json"), "utf8"));
const column = (name, rows = flights) => rows.map((row) => row[name]);
const ascending = (values) => [...values].sort((a, b) => (a < b ? -1 : Number(a > b)));
const sum = (values) => values.reduce((total, value) => total + value, 0);

let server, client, container;

before(async () => {
  server = await startServer();
  const where = ["--db", "air", "--container", "flights", "--partition-key", "/origin"];
  await server.cli("import", dataset("flights-20k.json"), ...where, "--throughput", 30000);
  client = server.client();
  container = client.database("air").container("flights");
  assert.equal((await container.getFeedRanges()).length, 5);
});
after(() => server.close());

for (const options of [{ maxItemCount: 700 }, { maxItemCount: 700, enableQueryControl: true }]) {
  const ask = async (text) => (await container.items.query(text, options).fetchAll()).resources;

  describe(JSON.stringify(options), () => {
    test("ORDER BY", async () => {
      const delays = ascending(column("delay"));
      assert.deepEqual(await ask("SELECT VALUE c.delay FROM c ORDER BY c.delay"), delays);
      assert.deepEqual(
        await ask("SELECT TOP 10 VALUE c.delay FROM c ORDER BY c.delay DESC"),
        delays.slice(-10).reverse(),
      );
    });

    test("OFFSET", async () => {
      assert.deepEqual(
        await ask("SELECT VALUE c.date FROM c ORDER BY c.date OFFSET 1234 LIMIT 50"),
        ascending(column("date")).slice(1234, 1284),
      );
      assert.equal((await ask("SELECT c.id FROM c OFFSET 19990 LIMIT 50")).length, 10);
    });

    test("DISTINCT", async () => {
      const places = ascending(new Set(column("destination")));
      const text = "SELECT DISTINCT VALUE c.destination FROM c";
      assert.deepEqual(ascending(await ask(text)), places);
      assert.deepEqual(await ask(`${text} ORDER BY c.destination`), places);
    });

    test("aggregates", async () => {
      const delays = column("delay");
      const expected = {
        COUNT: delays.length,
        SUM: sum(delays),
        MIN: Math.min(...delays),
        MAX: Math.max(...delays),
        AVG: sum(delays) / delays.length,
      };
      for (const [name, value] of Object.entries(expected))
        assert.deepEqual(await ask(`SELECT VALUE ${name}(c.delay) FROM c`), [value], name);
      const columns = Object.keys(expected).map((name) => `${name}(c.delay) AS ${name}`);
      assert.deepEqual(await ask(`SELECT ${columns.join(", ")} FROM c`), [expected]);
      assert.deepEqual(await ask("SELECT VALUE COUNT(1) FROM c WHERE c.delay > 9999"), [0]);
    });

    test("GROUP BY", async () => {
      const expected = {};
      for (const { destination, delay } of flights) (expected[destination] ??= []).push(delay);
      const rows = await ask(`
        SELECT c.destination, COUNT(1) AS n, AVG(c.delay) AS mean, MAX(c.delay) AS worst
        FROM c GROUP BY c.destination`);
      assert.deepEqual(ascending(column("destination", rows)), ascending(Object.keys(expected)));
      for (const { destination, ...found } of rows) {
        const delays = expected[destination];
        const n = delays.length;
        assert.deepEqual(found, { n, mean: sum(delays) / n, worst: Math.max(...delays) });
      }
    });
  });
}

test("a sorted query resumes from its token in a new iterator", async () => {
  const text = "SELECT c.id, c.delay FROM c WHERE c.distance > 2500 ORDER BY c.delay DESC";
  const rows = [];
  let continuationToken;
  do {
    const options = { maxItemCount: 40, enableQueryControl: true, continuationToken };
    const iterator = container.items.query(text, options);
    let page;
    do page = await iterator.fetchNext();
    while (!page.resources?.length && iterator.hasMoreResults());
    rows.push(...(page.resources ?? []));
    continuationToken = iterator.hasMoreResults() && page.continuationToken;
  } while (continuationToken);
  const far = flights.filter((flight) => flight.distance > 2500);
  assert.deepEqual(column("delay", rows), ascending(column("delay", far)).reverse());
  assert.equal(new Set(column("id", rows)).size, far.length);
});

test("vector, full-text and fused searches rank across partitions", async () => {
  const notes = await createContainer(client, {
    throughput: 30000,
    vectorEmbeddingPolicy: {
      vectorEmbeddings: [
        { path: "/v", dataType: "float32", dimensions: 2, distanceFunction: "euclidean" },
      ],
    },
  });
  for (let n = 0; n < 12; n++) {
    const text = `${"comet ".repeat(n)}${"dust ".repeat(12 - n)}`;
    await notes.items.create({ id: `${n}`, pk: n, v: [n, 0], text });
  }
  const best = async (order) => {
    const text = `SELECT TOP 3 c.id FROM c ORDER BY ${order}`;
    return column("id", (await notes.items.query(text).fetchAll()).resources);
  };
  const score = "FullTextScore(c.text, 'comet')";
  assert.deepEqual(await best("VectorDistance(c.v, [4.2, 0])"), ["4", "5", "3"]);
  assert.deepEqual(await best(`RANK ${score}`), ["11", "10", "9"]);
  assert.deepEqual(await best(`RANK RRF(${score}, VectorDistance(c.v, [9.8, 0]), [1, 5])`), [
    "10",
    "9",
    "11",
  ]);
});
