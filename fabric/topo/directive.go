package topo

import (
	"maps"
	"slices"
	"strings"

	"github.com/ibfab/ibfab/fabric/wire"
	"github.com/ibfab/ibfab/internal/input"
)

// settings is what the directives so far say about the nodes to come.
type settings struct {
	guids    [wire.Router + 1]guidCounter // By node type.
	deviceID uint16
	module   string
	masks    enableMasks
	next     nextNode
}

type guidCounter struct{ base, next wire.GUID }

// nextNode is the part of the settings that only one node takes.
type nextNode struct {
	since      input.Position // Of the first directive that set any of it.
	vendorID   wire.OUI
	systemGUID wire.GUID
	port0GUID  wire.GUID
	guidStated [wire.Router + 1]bool
}

// defaultSettings numbers CAs and switches as ibsim does.
func defaultSettings() settings {
	var s settings
	for i, base := range []wire.GUID{0x100000, 0x200000, 0x300000} {
		s.guids[wire.CA+wire.NodeType(i)] = guidCounter{base, base}
	}
	return s
}

var (
	guidDirectives = map[string]wire.NodeType{
		"switchguid": wire.Switch, "caguid": wire.CA, "hcaguids": wire.CA, "rtguid": wire.Router,
	}
	// numberDirectives gives the bits that each value may have.
	numberDirectives = map[string]int{
		"vendid": 24, "devid": 16, "sysimgguid": 64, "width": 8, "speed": 8, "extspeed": 8, "pdebug": 32,
	}
)

// readDirective reads what follows the name in a line such as "vendid=0x2c9".
func (r *reader) readDirective(c *cursor, name string) error {
	if nodeType, ok := guidDirectives[name]; ok {
		return r.readGUIDBase(c, nodeType)
	}
	bits, known := numberDirectives[name]
	if !known && name != "module" {
		names := slices.Concat(slices.Sorted(maps.Keys(guidDirectives)), slices.Sorted(maps.Keys(numberDirectives)), []string{"module"})
		return r.ignore(r.at.Errorf("ignored the unknown directive %.40q", name).Remedy("%s", input.Suggest(name, names)))
	}
	if !c.take("=") {
		return c.expected("=", name+"=1")
	}
	if name == "module" {
		return r.readModule(c)
	}
	value, err := c.number("the value of "+name, bits)
	if err != nil {
		return err
	}
	switch name {
	case "vendid":
		r.introduce().vendorID = wire.OUI(value)
	case "sysimgguid":
		r.introduce().systemGUID = wire.GUID(value)
	case "devid":
		r.settings.deviceID = uint16(value)
	case "width", "speed", "extspeed":
		if err := r.setMask(&r.settings.masks, name[0], value); err != nil {
			return err
		}
	}
	return c.end()
}

// introduce ends the record before, and returns the settings of the next.
func (r *reader) introduce() *nextNode {
	r.current = nil
	next := &r.settings.next
	if next.since.Line == 0 {
		next.since = r.at
	}
	return next
}

// readGUIDBase reads "=0x10(11)", or "+16" for a GUID relative to the last one given with "=".
func (r *reader) readGUIDBase(c *cursor, nodeType wire.NodeType) error {
	relative := c.take("+")
	c.take("=")
	value, err := c.number("a GUID", 64)
	if err != nil {
		return err
	}
	counter, next := &r.settings.guids[nodeType], r.introduce()
	if relative {
		counter.next = counter.base + wire.GUID(value)
	} else {
		*counter = guidCounter{wire.GUID(value), wire.GUID(value)}
	}
	next.guidStated[nodeType] = true
	if next.port0GUID, err = c.portGUID(); err != nil {
		return err
	}
	return c.end()
}

func (r *reader) readModule(c *cursor) (err error) {
	r.settings.module = ""
	if !c.take(`""`) {
		if r.settings.module, err = c.quoted("the module's name"); err != nil {
			return err
		}
	}
	if len(r.settings.module) > maxNameBytes { // It is copied for each line that follows.
		return refuse("the module's name is longer than %d bytes", maxNameBytes).Remedy("shorten it")
	}
	return c.end()
}

// qualify returns the full id of a node, or of an alias if it holds @, that the current module names.
func (s *settings) qualify(name string) string {
	switch {
	case strings.HasPrefix(name, "@"):
		return s.module + name
	case s.module == "" || strings.ContainsAny(name, "#@"):
		return name
	}
	return s.module + "#" + name
}
