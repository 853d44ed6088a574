package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log"
	"net/http"
	"os"

	"github.com/Azure/azure-sdk-for-go/sdk/azcore"
	"github.com/Azure/azure-sdk-for-go/sdk/data/azcosmos"
)

type result struct {
	ID      string `json:"id"`
	User    string `json:"userId"`
	Subject string `json:"subjectName"`
	Score   int    `json:"score"`
}

func must[T any](value T, err error) T {
	if err != nil {
		log.Fatal(err)
	}
	return value
}

func createdOrThere[T any](value T, err error) {
	var refusal *azcore.ResponseError
	if !errors.As(err, &refusal) || refusal.StatusCode != http.StatusConflict {
		must(value, err)
	}
}

func main() {
	ctx := context.Background()
	key := must(azcosmos.NewKeyCredential(os.Getenv("COSMOS_KEY")))
	client := must(azcosmos.NewClientWithKey(os.Getenv("COSMOS_ENDPOINT"), key, nil))

	createdOrThere(client.CreateDatabase(ctx, azcosmos.DatabaseProperties{ID: "school"}, nil))
	database := must(client.NewDatabase("school"))
	createdOrThere(database.CreateContainer(ctx, azcosmos.ContainerProperties{
		ID:                     "exams",
		PartitionKeyDefinition: azcosmos.PartitionKeyDefinition{Paths: []string{"/subjectName"}},
	}, nil))
	exams := must(database.NewContainer("exams"))

	results := []result{{"u1", "u1", "Physics", 91}, {"u2", "u2", "Physics", 78}, {"u1", "u1", "History", 84}}
	for _, r := range results {
		must(exams.UpsertItem(ctx, azcosmos.NewPartitionKeyString(r.Subject), must(json.Marshal(r)), nil))
	}

	query := "SELECT c.userId, c.score FROM c ORDER BY c.score DESC"
	for pager := exams.NewQueryItemsPager(query, azcosmos.NewPartitionKeyString("Physics"), nil); pager.More(); {
		for _, item := range must(pager.NextPage(ctx)).Items {
			var row result
			if err := json.Unmarshal(item, &row); err != nil {
				log.Fatal(err)
			}
			fmt.Println(row.User, row.Score)
		}
	}
}
