package clock

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
)

// longestName is how much of a command line a message shows.
const longestName = 100

// describe names a process, and the program that started it.
func (p *process) describe() string {
	name, root := p.commandLine(), p.job.root
	if root.ended || root.commandLine() == name {
		return name
	}
	return name + ", started by " + root.commandLine() + ","
}

func (p *process) commandLine() string {
	words, _ := os.ReadFile(p.proc("cmdline")) // It is empty while a process ends.
	fields := strings.Fields(strings.ReplaceAll(string(words), "\x00", " "))
	for i, field := range fields {
		if strings.HasPrefix(field, filepath.Clean(os.TempDir())+"/") { // The rest differs from run to run.
			fields[i] = filepath.Base(field)
		}
	}
	text := strings.Join(fields, " ")
	switch {
	case text == "":
		return fmt.Sprintf("process %d", p.pid)
	case len(text) > longestName:
		text = strings.ToValidUTF8(text[:longestName], "") + "..."
	}
	return "`" + text + "`"
}
