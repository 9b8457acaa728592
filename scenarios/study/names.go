package study

import (
	"fmt"

	"github.com/ibfab/ibfab/fabric/wire"
	"github.com/ibfab/ibfab/scenarios/internal/steps"
)

// NameMAD gives a MAD's class, method and attribute in the words of a scenario, such as "subn get node_info".
func NameMAD(h wire.MADHeader) string {
	return fmt.Sprintf("%s %s %s",
		nameOf(h.Class, steps.ClassNames), nameOf(h.Method, steps.MethodNames), nameOf(h.Attribute, steps.AttributeNames(h.Class)))
}

func nameOf[Code ~uint8 | ~uint16](code Code, names map[string]Code) string {
	least := ""
	for name, value := range names {
		if value == code && (least == "" || name < least) {
			least = name
		}
	}
	if least == "" {
		return fmt.Sprintf("0x%02x", uint16(code))
	}
	return least
}
