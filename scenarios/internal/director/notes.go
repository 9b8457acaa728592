package director

import (
	"fmt"

	"github.com/ibfab/ibfab/fabric/topo"
	"github.com/ibfab/ibfab/scenarios/internal/steps"
)

// Notes returns what a reader of the run's figures should know: that adapters cannot fill their links, and what steps have to add.
// Adapters with the same shortfall share a note.
func (r *Run) Notes() (notes []string) {
	var shortfalls []string
	affected := map[string][]*topo.Node{}
	for node := range r.Setup.Topology.Nodes() {
		if !node.IsHCA() {
			continue
		}
		for port := range node.Peers() {
			if err := r.Bed.HCA(node.Index()).CheckSlot(port); err != nil {
				text := err.Error()
				if affected[text] == nil {
					shortfalls = append(shortfalls, text)
				}
				affected[text] = append(affected[text], node)
				break
			}
		}
	}
	for _, text := range shortfalls {
		nodes := affected[text]
		where := nodes[0].String()
		if len(nodes) > 1 {
			where += fmt.Sprintf(" and %d more", len(nodes)-1)
		}
		notes = append(notes, fmt.Sprintf("on %s, %s", where, text))
	}
	for _, task := range r.Tasks {
		if noter, ok := task.Step.(steps.Noter); ok {
			notes = append(notes, noter.Notes(task)...)
		}
	}
	return notes
}
