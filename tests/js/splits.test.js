// The JavaScript SDK writes, reads and pages while partitions split and merge.
import assert from "node:assert/strict";
import { after, test } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";
import { createContainer, startServer } from "./harness.js";

const server = await startServer();
after(() => server.close());

test("no item is lost, doubled or misordered", async () => {
  const container = await createContainer(server.client());
  const where = ["--db", container.database.id, "--container", "c"];
  const written = [];
  const write = async (n) => {
    await container.items.create({ id: `${n}`, pk: n % 37, n });
    assert.equal((await container.item(`${n}`, n % 37).read()).resource.n, n);
    written.push(n);
  };
  while (written.length < 120) await write(written.length);

  let done = false;
  const writing = (async () => {
    for (; !done; await sleep(30)) await write(written.length);
  })();

  const pattern = "ssmsssmmsmmmsm"; // Passes through every count of ranges up to five.
  let reshapes = 0;
  const scan = async (query, options, reshaping) => {
    const found = [];
    for (const pages = container.items.query(query, options); pages.hasMoreResults(); ) {
      found.push(...((await pages.fetchNext()).resources ?? []));
      if (reshaping) {
        await server.cli(pattern[reshapes++ % pattern.length] === "s" ? "split" : "merge", ...where);
      }
    }
    return found;
  };

  try {
    const sorted = "SELECT VALUE c.n FROM c ORDER BY c.n";
    for (let key = 0; reshapes < 60; key++) {
      const least = written.length;
      const ofKey = await scan(sorted, { partitionKey: key, maxItemCount: 1 }, true);
      assert.ok(ofKey.length >= Math.ceil((least - key) / 37));
      assert.deepEqual(ofKey, [...ofKey.keys()].map((place) => key + 37 * place));

      const unsorted = await scan("SELECT VALUE c.n FROM c", { maxItemCount: 40 }, true);
      assert.equal(new Set(unsorted).size, unsorted.length);
      assert.equal(unsorted.filter((n) => n < least).length, least);

      // No reshapes between these pages. The SDK's DocumentProducer.bufferMore swallows a 410/1002,
      // so a query that it merges itself asks the retired range for ever, whatever the server does.
      // tests/e2e/test_splits.py covers that case over REST.
      const all = await scan(sorted, { maxItemCount: 15 }, false);
      // Ranges are read at different moments, so of later writes it may see any.
      assert.deepEqual(all.slice(0, least), [...Array(least).keys()]);
      assert.ok(all.every((n, place) => place === 0 || n > all[place - 1]));
    }
  } finally {
    done = true;
    await writing;
  }
  const { stdout } = await server.cli("partitions", ...where, "--json");
  assert.equal(JSON.parse(stdout).history.length, reshapes);
  assert.equal((await container.items.readAll().fetchAll()).resources.length, written.length);
});
