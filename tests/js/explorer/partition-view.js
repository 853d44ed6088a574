// node tests/js/explorer/partition-view.js FILE [light|dark]: takes the picture of the partition
// view, with US zip codes keyed by state while most requests go to one of them.
import { setTimeout as sleep } from "node:timers/promises";
import { dataset, startServer } from "../harness.js";
import { launchBrowser } from "./browser.js";

const [path, colorScheme = "dark"] = process.argv.slice(2);
const SECONDS = 60;

const server = await startServer({
  args: ["--physical-limit", "1500KB", "--logical-limit", "1MB"],
});
const browser = await launchBrowser();
try {
  await server.cli(
    "import",
    dataset("zipcodes.csv"),
    ..."--db geo --container zipcodes --partition-key /state --throughput 20000".split(" "),
  );
  const connectionPolicy = { retryOptions: { maxRetryAttemptCount: 0 } };
  const container = server.client({ connectionPolicy }).database("geo").container("zipcodes");
  const { resource: offer, offer: handle } = await container.readOffer();
  await handle.replace({ ...offer, content: { offerThroughput: 4000 } });

  const page = await browser.newPage({ viewport: { width: 1440, height: 1150 }, colorScheme });
  await page.goto(`${server.url}/_explorer/#/local/geo/zipcodes/partitions`);
  await page.getByRole("group", { name: "Partition map" }).getByRole("button").first().waitFor();

  const states = "CA CA CA NY NY PA FL FL IL OH MO VA MI WA GA NC".split(" ");
  const write = (state, n) =>
    container.items.upsert({ id: `visit-${n}`, state, note: "x".repeat(2000) }).catch((error) => {
      if (error.code !== 429) throw error;
    });
  for (let second = 0; second < SECONDS; second++) {
    const rush = Math.round(6 + 60 * Math.exp(-(((second - 44) / 11) ** 2)));
    const keys = [...states, ...states.slice(second % 5), ...Array(rush).fill("TX")];
    await Promise.all([sleep(1000), ...keys.map(write)]);
  }
  await page.screenshot({ path });
} finally {
  await browser.close();
  await server.close();
}
