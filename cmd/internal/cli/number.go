package cli

import (
	"errors"
	"regexp"
	"strconv"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
)

// plainNumber is a flag for a whole number. It refuses a leading zero, because the flag library would read 010 as 8.
// It also replaces the library's errors, which name Go's functions.
type plainNumber struct{ pflag.Value }

var leadingZero = regexp.MustCompile(`^[-+]?0[\d_]`)

func (n plainNumber) Set(text string) error {
	if leadingZero.MatchString(text) {
		return errors.New("write the number without leading zeros")
	}
	err := n.Value.Set(text)
	switch {
	case errors.Is(err, strconv.ErrRange):
		return errors.New("the number is too large")
	case errors.Is(err, strconv.ErrSyntax):
		return errors.New("write a whole number from 0 up, without a unit")
	}
	return err
}

// RefuseOctal has the whole-number flags of a command, and of those below it, refuse a leading zero.
func RefuseOctal(cmd *cobra.Command) {
	cmd.Flags().VisitAll(func(flag *pflag.Flag) {
		if kind := strings.TrimRight(flag.Value.Type(), "123468"); kind == "int" || kind == "uint" {
			flag.Value = plainNumber{flag.Value}
		}
	})
	for _, below := range cmd.Commands() {
		RefuseOctal(below)
	}
}
