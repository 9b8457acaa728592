package main

import (
	"cmp"
	"errors"
	"fmt"
	"go/types"
	"os"
	"slices"
	"strings"

	"golang.org/x/tools/go/packages"
)

// exports has a line for each exported thing, in the order of packages and names.
type exports struct {
	lines []string
	leaks []string // The lines that mention an internal or unexported type.
}

// describeModule describes all that the module in dir exports.
func describeModule(dir string) (all exports, err error) {
	// One system is named, so that every machine writes the same record.
	env := append(os.Environ(), "GOOS=linux", "GOARCH=amd64")
	loaded, err := packages.Load(&packages.Config{Dir: dir, Env: env, Mode: packages.NeedName | packages.NeedTypes | packages.NeedModule}, "./...")
	if err != nil {
		return all, err
	}
	slices.SortFunc(loaded, func(a, b *packages.Package) int { return cmp.Compare(a.PkgPath, b.PkgPath) })
	for _, pkg := range loaded {
		if len(pkg.Errors) > 0 {
			return all, errors.Join(fmt.Errorf("%s does not compile", pkg.PkgPath), pkg.Errors[0])
		}
		if pkg.Name == "main" || isInternal(pkg.PkgPath) {
			continue
		}
		d := description{pkg: pkg.Types, module: pkg.Module.Path}
		d.add("package " + pkg.Name)
		for _, name := range pkg.Types.Scope().Names() {
			if object := pkg.Types.Scope().Lookup(name); object.Exported() {
				d.object(object)
			}
		}
		all.lines, all.leaks = append(all.lines, d.lines...), append(all.leaks, d.leaks...)
	}
	return all, nil
}

func isInternal(path string) bool { return slices.Contains(strings.Split(path, "/"), "internal") }

// description gathers the lines of one package.
type description struct {
	pkg    *types.Package
	module string
	exports
	leaked bool // The line that is being written mentions an internal or unexported type.
}

func (d *description) add(text string) {
	line := strings.TrimPrefix(d.pkg.Path(), d.module+"/") + ": " + text
	d.lines = append(d.lines, line)
	if d.leaked {
		d.leaks, d.leaked = append(d.leaks, line), false
	}
}

func (d *description) object(object types.Object) {
	name := object.Name()
	switch object := object.(type) {
	case *types.Const:
		d.add(fmt.Sprintf("const %s %s = %s", name, d.spell(object.Type()), object.Val().ExactString()))
	case *types.Var:
		d.add(fmt.Sprintf("var %s %s", name, d.spell(object.Type())))
	case *types.Func:
		d.add("func " + name + d.parameters(object.Signature().TypeParams()) + d.signature(object.Signature()))
	case *types.TypeName:
		switch t := object.Type().(type) {
		case *types.Alias:
			d.add(fmt.Sprintf("type %s%s = %s", name, d.parameters(t.TypeParams()), d.spell(t.Rhs())))
		case *types.Named:
			d.definition(name, t)
		}
	}
}

func (d *description) definition(name string, t *types.Named) {
	declared := "type " + name + d.parameters(t.TypeParams()) + " "
	switch underlying := t.Underlying().(type) {
	case *types.Struct:
		d.add(declared + "struct")
		if types.Comparable(t) { // A new field, even an unexported one, can take that away.
			d.add("type " + name + " is comparable")
		}
		d.fields(name, t)
	case *types.Interface:
		// All on one line, so that a new method changes it: users' types would no longer implement the interface.
		d.add(declared + d.spell(underlying))
		return
	default:
		d.add(declared + d.spell(underlying))
	}
	ofValue := types.NewMethodSet(t)
	for selected := range types.NewMethodSet(types.NewPointer(t)).Methods() {
		if method, _ := selected.Obj().(*types.Func); method.Exported() {
			receiver := name
			if ofValue.Lookup(method.Pkg(), method.Name()) == nil {
				receiver = "*" + name
			}
			d.add(fmt.Sprintf("method (%s) %s%s", receiver, method.Name(), d.signature(method.Signature())))
		}
	}
}

// fields describes what can be selected from a struct, with the tags that give JSON its names.
func (d *description) fields(name string, t *types.Named) {
	seen := map[*types.Struct]bool{}
	var walk func(embedded types.Type, kind string)
	walk = func(embedded types.Type, kind string) {
		if pointer, ok := embedded.(*types.Pointer); ok {
			embedded = pointer.Elem()
		}
		fields, ok := embedded.Underlying().(*types.Struct)
		if !ok || seen[fields] {
			return
		}
		seen[fields] = true
		for i := range fields.NumFields() {
			field := fields.Field(i)
			if selected, _, _ := types.LookupFieldOrMethod(t, true, nil, field.Name()); field.Exported() && selected == field {
				d.add(strings.TrimSpace(fmt.Sprintf("%s %s.%s %s %s", kind, name, field.Name(), d.spell(field.Type()), fields.Tag(i))))
			}
			if field.Embedded() {
				walk(field.Type(), "promoted field") // Which a struct literal cannot set.
			}
		}
	}
	walk(t, "field")
}
