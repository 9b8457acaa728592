package drill

import "github.com/ibfab/ibfab/internal/input"

// registry holds the agents, the files or the sends of a drill. A name is never used twice.
type registry[T any] struct {
	names []string // In order of creation.
	named map[string]*T
}

// checkNew checks that a name, given by a key, can be added.
func (r *registry[T]) checkNew(key, name string) error {
	switch {
	case name == "":
		return mistake("the new %s has no name", key).Remedy("add %s=NAME", key)
	case r.named[name] != nil:
		return mistake("%s %q was used before", key, name).Remedy("choose a new one")
	}
	return nil
}

func (r *registry[T]) add(name string, item *T) {
	if r.named == nil {
		r.named = map[string]*T{}
	}
	r.names, r.named[name] = append(r.names, name), item
}

// find returns what a key names, or without the key what was created last.
func (r *registry[T]) find(vs values, key string) (*T, error) {
	name := vs[key].text
	switch {
	case len(r.names) == 0:
		return nil, mistake("there is no %s yet", key).
			Remedy("check that an earlier line creates it, and does not fail")
	case name == "":
		name = r.names[len(r.names)-1]
	case r.named[name] == nil:
		return nil, mistake("unknown %s %q", key, name).Remedy("%s", input.Suggest(name, r.names))
	}
	return r.named[name], nil
}
