// Asks Porcupine whether the history of each register is linearizable.
//
// Usage: linearizable FOLDER < history.json
//
// It prints a verdict for each key as JSON, and draws each illegal history in FOLDER/KEY.html.
package main

import (
	"encoding/json"
	"fmt"
	"log"
	"math"
	"os"
	"path/filepath"
	"time"

	"github.com/anishathalye/porcupine"
)

// Every register starts at 0.
type operation struct {
	Client   int
	Kind     string // read, write or swap
	Value    int64
	Expected int64 // What a swap replaced.
	Start    int64
	End      *int64 // Null if it may have taken effect at any later time.
}

var register = porcupine.Model{
	Init: func() any { return int64(0) },
	Step: func(state, input, _ any) (bool, any) {
		switch op := input.(operation); op.Kind {
		case "read":
			return state == op.Value, state
		case "swap":
			return state == op.Expected, op.Value
		default:
			return true, op.Value
		}
	},
	DescribeOperation: func(input, _ any) string {
		op := input.(operation)
		if op.Kind == "swap" {
			return fmt.Sprintf("swap %d for %d", op.Expected, op.Value)
		}
		return fmt.Sprintf("%s %d", op.Kind, op.Value)
	},
}

func check(operations []operation, drawing string) porcupine.CheckResult {
	var history []porcupine.Operation
	for _, op := range operations {
		end := int64(math.MaxInt64)
		if op.End != nil {
			end = *op.End
		}
		history = append(history,
			porcupine.Operation{ClientId: op.Client, Input: op, Call: op.Start, Return: end})
	}
	verdict, details := porcupine.CheckOperationsVerbose(register, history, time.Minute)
	if verdict == porcupine.Illegal {
		if err := porcupine.VisualizePath(register, details, drawing); err != nil {
			log.Fatal(err)
		}
	}
	return verdict
}

func main() {
	var registers map[string][]operation
	if err := json.NewDecoder(os.Stdin).Decode(&registers); err != nil {
		log.Fatal(err)
	}
	verdicts := map[string]porcupine.CheckResult{}
	for key, operations := range registers {
		verdicts[key] = check(operations, filepath.Join(os.Args[1], key+".html"))
	}
	if err := json.NewEncoder(os.Stdout).Encode(verdicts); err != nil {
		log.Fatal(err)
	}
}
