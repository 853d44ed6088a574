import os

from azure.cosmos import CosmosClient, PartitionKey

RESULTS = [("u1", "Physics", 91), ("u2", "Physics", 78), ("u1", "History", 84)]

with CosmosClient(os.environ["COSMOS_ENDPOINT"], os.environ["COSMOS_KEY"]) as client:
    database = client.create_database_if_not_exists("school")
    exams = database.create_container_if_not_exists("exams", PartitionKey("/subjectName"))

    for user, subject, score in RESULTS:
        exams.upsert_item({"id": user, "userId": user, "subjectName": subject, "score": score})

    query = "SELECT c.userId, c.score FROM c ORDER BY c.score DESC"
    for row in exams.query_items(query, partition_key="Physics"):
        print(row["userId"], row["score"])
