package served

import (
	"cmp"
	"context"
	"os"
	"time"

	"github.com/spf13/cobra"

	"github.com/ibfab/ibfab/bridge"
)

// Socket is the value of --socket, which names a served fabric. It is empty if the flag was not given.
type Socket string

// Add gives a command the flag.
func (s *Socket) Add(cmd *cobra.Command) {
	cmd.Flags().StringVar((*string)(s), "socket", "", "the `NAME` of the served fabric (default $IBFAB_SOCKET, $IBSIM_SOCKNAME or sim)")
}

// Name returns the name that the flag or the environment gives, or else the usual one.
func (s *Socket) Name() string {
	return cmp.Or(string(*s), os.Getenv("IBFAB_SOCKET"), os.Getenv("IBSIM_SOCKNAME"), "sim")
}

// Dial connects to the fabric that the flag names. Without the flag, a process that runs on a fabric connects to that one.
func (s *Socket) Dial(ctx context.Context) (*bridge.Client, error) {
	const patience = 3 * time.Second
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	if *s == "" && os.Getenv("IBFAB_DIR") != "" {
		return bridge.Dial(ctx, "")
	}
	return bridge.Dial(ctx, s.Name())
}
