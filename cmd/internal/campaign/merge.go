package campaign

import (
	"errors"

	"github.com/ibfab/ibfab/cmd/internal/cli"
	"github.com/ibfab/ibfab/cmd/internal/experiment"
)

// Merge joins the results of shards, and publishes the whole. The file "-" is standard input.
func Merge(files []string, outputs Outputs) error {
	publisher := newPublisher(outputs, files, nil)
	defer publisher.discard()
	if err := publisher.open(); err != nil {
		return err
	}
	merged, err := mergeFiles(files)
	if err != nil {
		return err
	}
	return outcome(merged, publisher.publish(merged))
}

func mergeFiles(files []string) (*experiment.Report, error) {
	parts, errs := make([]experiment.Part, len(files)), make([]error, len(files))
	for i, file := range files {
		parts[i].File = file
		parts[i].Report, errs[i] = readShard(file)
	}
	if err := errors.Join(errs...); err != nil {
		return nil, err
	}
	return experiment.Merge(parts)
}

func readShard(path string) (*experiment.Report, error) {
	file, err := cli.Open(path)
	if err != nil {
		return nil, err
	}
	defer func() { _ = file.Close() }() // It was only read.
	return experiment.ReadReport(path, file)
}
