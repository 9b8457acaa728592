package nccltests

import (
	"context"
	"errors"
	"fmt"
	"io"
	"iter"
	"slices"
	"strconv"
	"strings"

	"github.com/ibfab/ibfab/hca/workload/collective"
	"github.com/ibfab/ibfab/hca/workload/job"
	"github.com/ibfab/ibfab/internal/input"
	"github.com/ibfab/ibfab/sim/unit"
)

// ParseOperation reads the name of an operation, or that of nccl-tests' program for it, such as all_reduce_perf.
func ParseOperation(text string) (collective.Operation, error) {
	plain := strings.NewReplacer("_", "", "-", "").Replace
	var names []string
	for _, op := range collective.Operations() {
		if plain(op.String()) == plain(strings.TrimSuffix(text, "_perf")) {
			return op, nil
		}
		names = append(names, op.String())
	}
	return 0, fmt.Errorf("there is no operation %q; use one of %s", text, input.List(names))
}

// Size is a flag for a number of bytes as nccl-tests reads it, where K, M and G are powers of 1,024.
type Size int64

// Set is part of the flag library's Value.
func (s *Size) Set(text string) error {
	number := strings.TrimRight(text, "KMGkmg")
	suffix, known := map[string]string{"": "B", "K": "KiB", "M": "MiB", "G": "GiB"}[strings.ToUpper(text[len(number):])]
	n, err := unit.Size.Parse(number + suffix)
	if !known || err != nil || n < 0 || n > job.MaxSize {
		return errors.New("write a number of bytes up to 1024G, such as 8, 64K or 1G")
	}
	*s = Size(n)
	return nil
}

func (s *Size) String() string { return strconv.FormatInt(int64(*s), 10) }

// Type is part of the flag library's Value.
func (*Size) Type() string { return "int64" }

// ElementSizes holds the bytes in each of nccl-tests' data types.
var ElementSizes = map[string]int64{
	"int8": 1, "uint8": 1, "f8e4m3": 1, "f8e5m2": 1, "half": 2, "bfloat16": 2, "int32": 4, "uint32": 4, "float": 4, "int64": 8, "uint64": 8, "double": 8,
}

// Table says which rows to print.
type Table struct {
	// The sizes go from First to Last, each Factor times the one before or, if that is 1, Step more.
	First, Last, Step Size
	Factor            int
	// These only fill in their columns.
	Type, Reduction string
	Root            int
}

// Check returns why the table cannot be made, or nil.
func (t *Table) Check() error {
	const mostRows = 10_000
	switch {
	case t.First > t.Last:
		return fmt.Errorf("-b %d is above -e %d; give both", t.First, t.Last)
	case t.Factor < 1 || t.Factor > 1<<20:
		return errors.New("-f must be 1 to 1048576")
	case t.Factor == 1 && t.Step == 0:
		return errors.New("-i must be above 0")
	case t.Factor == 1 && (t.Last-t.First)/t.Step >= mostRows:
		return fmt.Errorf("that is more than %d sizes; raise -i, or use -f 2", mostRows)
	case ElementSizes[t.Type] == 0:
		return fmt.Errorf("there is no data type %q; use one such as float, half or int8", t.Type)
	case !slices.Contains([]string{"sum", "prod", "min", "max", "avg"}, t.Reduction):
		return fmt.Errorf("there is no reduction %q; use sum, prod, min, max or avg", t.Reduction)
	}
	return nil
}

func (t *Table) sizes(op collective.Operation) iter.Seq[int64] {
	return func(yield func(int64) bool) {
		if op == collective.Barrier {
			yield(0)
			return
		}
		for size := t.First; size <= t.Last && yield(int64(size)); {
			if t.Factor > 1 {
				size = max(1, size*Size(t.Factor))
			} else {
				size += t.Step
			}
		}
	}
}

const heading = `#
#                                                              out-of-place                       in-place
#       size         count      type   redop    root     time   algbw   busbw #wrong     time   algbw   busbw #wrong
#        (B)    (elements)                               (us)  (GB/s)  (GB/s)            (us)  (GB/s)  (GB/s)
`

// Write measures each size, and prints its row as soon as it has it. It returns the notes of the last.
func (t *Table) Write(ctx context.Context, w io.Writer, b *Bench) (notes []string, err error) {
	var rows int
	var sum float64
	for size := range t.sizes(b.Operation) {
		row, err := b.Measure(ctx, size)
		if err != nil {
			return nil, err
		}
		text := t.format(b.Operation, row)
		if rows == 0 {
			text = fmt.Sprintf("# %v on %d ranks, simulated by ibfab. One run fills both halves of a row, and no data is checked.\n", b.Operation, row.Ranks) + heading + text
		}
		if _, err = io.WriteString(w, text); err != nil {
			return nil, err
		}
		rows, sum, notes = rows+1, sum+row.BusBW, row.Notes
	}
	_, err = fmt.Fprintf(w, "# Avg bus bandwidth    : %.6g\n#\n", sum/float64(rows)/1e9)
	return notes, err
}

func (t *Table) format(op collective.Operation, row Row) string {
	count, reduction, root := row.Size/ElementSizes[t.Type], "none", -1
	if op == collective.AllReduce || op == collective.ReduceScatter {
		reduction = t.Reduction
	}
	if op == collective.Broadcast {
		root = t.Root
	} else if op != collective.AllReduce {
		count /= int64(row.Ranks) // These count the elements of one block.
	}
	micros, decimals := row.Time*1e6, 2
	switch {
	case micros >= 10_000:
		decimals = 0
	case micros >= 100:
		decimals = 1
	}
	half := fmt.Sprintf("  %7.*f  %6.2f  %6.2f  %5s", decimals, micros, row.AlgBW/1e9, row.BusBW/1e9, "N/A")
	return fmt.Sprintf("%12d  %12d  %8s  %6s  %6d%s%s\n", row.Size, count, t.Type, reduction, root, half, half)
}
