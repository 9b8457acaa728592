package unchecked

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestAtIsTheAddressOfAnElement(t *testing.T) {
	values := make([][3]uint16, 5)[1:]
	for i := range values {
		assert.Same(t, &values[i], At(values, uint32(i)))
	}
}
