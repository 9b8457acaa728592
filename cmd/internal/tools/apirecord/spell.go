package main

import (
	"fmt"
	"go/types"
	"iter"
	"strings"
)

// spell writes a type as Go does, less the names of parameters, which may change freely.
// It notes any type within that users cannot name.
func (d *description) spell(t types.Type) string {
	switch t := types.Unalias(t).(type) {
	case *types.Named:
		return d.name(t.Obj()) + enclose("[", spellEach(t.TypeArgs().Types(), d.spell), "]")
	case *types.Pointer:
		return "*" + d.spell(t.Elem())
	case *types.Slice:
		return "[]" + d.spell(t.Elem())
	case *types.Array:
		return fmt.Sprintf("[%d]%s", t.Len(), d.spell(t.Elem()))
	case *types.Map:
		return "map[" + d.spell(t.Key()) + "]" + d.spell(t.Elem())
	case *types.Chan:
		return map[types.ChanDir]string{types.SendRecv: "chan ", types.SendOnly: "chan<- ", types.RecvOnly: "<-chan "}[t.Dir()] + d.spell(t.Elem())
	case *types.Signature:
		return "func" + d.signature(t)
	case *types.Struct:
		fields := spellEach(t.Fields(), func(field *types.Var) string { return field.Name() + " " + d.spell(field.Type()) })
		return "struct{" + strings.Join(fields, "; ") + "}"
	case *types.Interface:
		if t.IsMethodSet() {
			return "interface{" + strings.Join(spellEach(t.Methods(), d.requirement), "; ") + "}"
		}
	}
	return types.TypeString(t, (*types.Package).Name) // A basic type, a type parameter or a constraint.
}

func (d *description) name(object *types.TypeName) string {
	pkg := object.Pkg()
	if pkg == nil {
		return object.Name()
	}
	d.leaked = d.leaked || !object.Exported() || isInternal(pkg.Path())
	if pkg == d.pkg {
		return object.Name()
	}
	return strings.TrimPrefix(pkg.Path(), d.module+"/") + "." + object.Name()
}

// requirement writes a method of an interface.
func (d *description) requirement(method *types.Func) string {
	if !method.Exported() {
		return "unexported"
	}
	return method.Name() + d.signature(method.Signature())
}

func (d *description) signature(s *types.Signature) string {
	typeOf := func(v *types.Var) string { return d.spell(v.Type()) }
	params, results := spellEach(s.Params().Variables(), typeOf), spellEach(s.Results().Variables(), typeOf)
	if last := len(params) - 1; s.Variadic() {
		params[last] = "..." + strings.TrimPrefix(params[last], "[]")
	}
	if len(results) == 1 {
		return "(" + strings.Join(params, ", ") + ") " + results[0]
	}
	return "(" + strings.Join(params, ", ") + ")" + enclose(" (", results, ")")
}

func (d *description) parameters(list *types.TypeParamList) string {
	return enclose("[", spellEach(list.TypeParams(), func(p *types.TypeParam) string { return p.Obj().Name() + " " + d.spell(p.Constraint()) }), "]")
}

func spellEach[T any](items iter.Seq[T], spell func(T) string) (words []string) {
	for item := range items {
		words = append(words, spell(item))
	}
	return words
}

// enclose writes a list between brackets, or nothing if it is empty.
func enclose(opening string, words []string, closing string) string {
	if len(words) == 0 {
		return ""
	}
	return opening + strings.Join(words, ", ") + closing
}
