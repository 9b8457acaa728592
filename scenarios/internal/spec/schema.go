package spec

// Shape describes a type to those who do not read values: the JSON Schema and the reference page.
type Shape struct {
	Name string
	// Any admits a value of any form. Otherwise a shape without Item, Keys or Variants is a text.
	Any bool
	// Words are texts to propose. Closed admits no others.
	Words  []string
	Closed bool
	// Item is the shape of a list's items. Single lets one item stand without a list.
	Item   *Shape
	Single bool
	// Keys gives the keys of a map.
	Keys func() Keys
	// Variants gives the further keys that a map has for each value of its key "do".
	Variants func() []Variant
}

// Variant is one kind of step or fault.
type Variant struct {
	Name, Help string
	Keys       Keys
}

// Schema is a node of a JSON Schema, draft 7.
type Schema struct {
	Dialect       string             `json:"$schema,omitempty"`
	Title         string             `json:"title,omitempty"`
	Description   string             `json:"description,omitempty"`
	Type          []string           `json:"type,omitempty"`
	Pattern       string             `json:"pattern,omitempty"`
	Enum          []string           `json:"enum,omitempty"`
	Examples      []string           `json:"examples,omitempty"`
	Default       string             `json:"default,omitempty"`
	Items         *Schema            `json:"items,omitempty"`
	Properties    map[string]*Schema `json:"properties,omitempty"`
	PropertyNames *Schema            `json:"propertyNames,omitempty"`
	Required      []string           `json:"required,omitempty"`
	AnyOf         []*Schema          `json:"anyOf,omitempty"`
	AllOf         []*Schema          `json:"allOf,omitempty"`
	If            *Schema            `json:"if,omitempty"`
	Then          *Schema            `json:"then,omitempty"`
}

// Schema returns what a map of these keys must look like.
func (keys Keys) Schema() *Schema {
	s := &Schema{Type: []string{"object"}, Properties: map[string]*Schema{}, PropertyNames: &Schema{Enum: keys.Names()}}
	for _, key := range keys {
		property := key.Shape.schema()
		property.Description, property.Default = key.Help, key.fallback
		s.Properties[key.Name] = property
		if key.required {
			s.Required = append(s.Required, key.Name)
		}
	}
	return s
}

// schema lets a variable stand for any value.
func (s Shape) schema() *Schema {
	variable := &Schema{Type: []string{"string"}, Pattern: `^\$`}
	nothing := &Schema{Type: []string{"null"}}
	switch {
	case s.Any:
		return &Schema{Examples: s.Words}
	case s.Item != nil && s.Single:
		return &Schema{AnyOf: []*Schema{s.Item.schema(), {Type: []string{"array"}, Items: s.Item.schema()}}}
	case s.Item != nil:
		return &Schema{AnyOf: []*Schema{{Type: []string{"array"}, Items: s.Item.schema()}, nothing, variable}}
	case s.Variants != nil:
		return &Schema{AnyOf: []*Schema{s.variantsSchema(), variable}}
	case s.Keys != nil:
		return &Schema{AnyOf: []*Schema{s.Keys().Schema(), nothing, variable}}
	case s.Closed:
		return &Schema{AnyOf: []*Schema{{Enum: s.Words}, variable}}
	}
	return &Schema{Type: []string{"string", "number", "boolean"}, Examples: s.Words}
}

func (s Shape) variantsSchema() *Schema {
	common := s.Keys()
	schema := common.Schema()
	schema.PropertyNames = nil
	for _, variant := range s.Variants() {
		then := variant.Keys.Schema()
		then.Description = variant.Help
		then.PropertyNames.Enum = append(common.Names(), variant.Keys.Names()...)
		schema.AllOf = append(schema.AllOf, &Schema{
			If:   &Schema{Properties: map[string]*Schema{"do": {Enum: []string{variant.Name}}}, Required: []string{"do"}},
			Then: then,
		})
	}
	return schema
}
