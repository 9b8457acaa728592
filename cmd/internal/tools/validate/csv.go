package main

import (
	"bytes"
	"encoding/csv"
	"fmt"

	"github.com/ibfab/ibfab/cmd/internal/report"
)

// renderRows returns every row as CSV.
func renderRows(rows []*row, collectives []*collectiveRow) ([]byte, error) {
	records := [][]string{{"id", "test", "bytes", "mtu", "unit", "measured", "model", "error", "calibrated_on_it", "calibrated_without_it"}}
	for _, r := range rows {
		calibrated := []string{"", ""}
		if r.HeldOut != 0 {
			calibrated = []string{figure(r.Fitted), figure(r.HeldOut)}
		}
		records = append(records, append([]string{
			r.ID, r.Test, fmt.Sprint(r.Bytes), fmt.Sprint(r.MTU), r.Unit, figure(r.Measured), figure(r.Model), report.SignedPercent(r.Miss()),
		}, calibrated...))
	}
	for _, r := range collectives {
		records = append(records, append(r.csvStart(), figure(r.Model), report.SignedPercent(r.Miss()), "", ""))
	}
	var text bytes.Buffer
	err := csv.NewWriter(&text).WriteAll(records)
	return text.Bytes(), err
}

// csvStart returns the cells of a collective's row that come before the model's figure.
func (r *collectiveRow) csvStart() []string {
	return []string{r.Machine.ID, r.Machine.op.String(), fmt.Sprint(r.Bytes), "", r.Unit, figure(r.Measured)}
}
