import { CosmosClient } from "@azure/cosmos";

const results = [
  { userId: "u1", subjectName: "Physics", score: 91 },
  { userId: "u2", subjectName: "Physics", score: 78 },
  { userId: "u1", subjectName: "History", score: 84 },
];

const client = new CosmosClient({
  endpoint: process.env.COSMOS_ENDPOINT,
  key: process.env.COSMOS_KEY,
});
const { database } = await client.databases.createIfNotExists({ id: "school" });
const { container: exams } = await database.containers.createIfNotExists({
  id: "exams",
  partitionKey: "/subjectName",
});

for (const result of results) await exams.items.upsert({ id: result.userId, ...result });

const query = "SELECT c.userId, c.score FROM c ORDER BY c.score DESC";
const { resources } = await exams.items.query(query, { partitionKey: "Physics" }).fetchAll();
for (const row of resources) console.log(row.userId, row.score);
client.dispose();
