package scenarios_test

import (
	"context"
	"fmt"
	"log"

	"github.com/ibfab/ibfab/scenarios"
)

func Example() {
	scenario, err := scenarios.Load("ack-window", scenarios.Options{})
	if err != nil {
		log.Fatal(err)
	}
	var results []*scenarios.Result
	for _, point := range scenario.Points() {
		result, err := point.Run(context.Background(), scenarios.RunOptions{})
		if err != nil {
			log.Fatal(err)
		}
		bulk, _ := result.Step("bulk")
		acks, _ := bulk.Metric("acks")
		fmt.Println(result.Title(), acks)
		results = append(results, result)
	}
	fmt.Println("passed:", scenarios.NewReport(results).Passed)
	// Output:
	// ack-window (queue=64) 608
	// ack-window (queue=512) 77
	// ack-window (queue=4096) 11
	// passed: true
}
