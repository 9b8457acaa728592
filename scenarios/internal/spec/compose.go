package spec

// List is the type of a list of items.
func List[T any](item Type[T]) Type[[]T] {
	return Type[[]T]{Shape: Shape{Name: "a list, each " + item.Shape.Name, Item: &item.Shape}, Read: func(v *Value) ([]T, error) {
		values, err := v.Items()
		if err != nil {
			return nil, err
		}
		return readEach(values, item)
	}}
}

// OneOrMany is [List] where a single item needs no brackets, and there is at least one.
func OneOrMany[T any](item Type[T]) Type[[]T] {
	shape := Shape{Name: item.Shape.Name + ", or a list", Item: &item.Shape, Single: true}
	return Type[[]T]{Shape: shape, Read: func(v *Value) ([]T, error) {
		if v.form == list && len(v.items) == 0 {
			return nil, v.Errorf("the list is empty").Remedy("give at least one item")
		}
		return readEach(v.oneOrMany(), item)
	}}
}

func (v *Value) oneOrMany() []*Value {
	if v.form == list {
		return v.items
	}
	return []*Value{v}
}

func readEach[T any](values []*Value, item Type[T]) (items []T, err error) {
	items = make([]T, len(values))
	for i, value := range values {
		if items[i], err = item.Read(value); err != nil {
			return nil, err
		}
	}
	return items, nil
}

// Map is the type of a map whose keys fill in a T.
func Map[T any](keys func(*T) Keys) Type[T] {
	shape := Shape{Name: "a map", Keys: func() Keys { return keys(new(T)) }}
	return Type[T]{Shape: shape, Read: func(v *Value) (result T, err error) {
		err = keys(&result).Read(v)
		return result, err
	}}
}

// Then is the type that reads a value as t does and hands the result to convert, whose errors give cause and remedy.
func Then[T, U any](t Type[T], convert func(T) (U, error)) Type[U] {
	return Type[U]{Shape: t.Shape, Read: func(v *Value) (result U, err error) {
		read, err := t.Read(v)
		if err != nil {
			return result, err
		}
		if result, err = convert(read); err != nil {
			return result, v.Wrap(err)
		}
		return result, nil
	}}
}

// Optional is t for a key whose absence must be told from every value.
func Optional[T any](t Type[T]) Type[*T] {
	return Then(t, func(read T) (*T, error) { return &read, nil })
}
