package hca

import (
	"fmt"

	"github.com/ibfab/ibfab/fabric/wire"
	"github.com/ibfab/ibfab/fabric/wire/attr"
	"github.com/ibfab/ibfab/mad"
	"github.com/ibfab/ibfab/mad/sma"
)

// madInterface has the device answer a MAD for one of its ports.
type madInterface func(port wire.PortNum, from mad.Address, m, reply *wire.MAD) mad.Verdict

// query reads an attribute of a port from the device.
func (command madInterface) query(port wire.PortNum, attribute wire.Attribute, modifier uint32, decode func([]byte)) error {
	request := wire.NewMAD(wire.MADHeader{Class: wire.ClassSubn, Method: wire.MethodGet, Attribute: attribute, Modifier: modifier})
	var reply wire.MAD
	if command(port, sma.FromDriver(), &request, &reply) != mad.Replied || reply.Status() != 0 {
		return fmt.Errorf("hca: the device did not give attribute %#04x of port %d: status %#04x", attribute, port, reply.Status())
	}
	decode(reply.SMPData()[:])
	return nil
}

func (command madInterface) pkeyBlock(port wire.PortNum, number int) (block attr.PKeyBlock, err error) {
	err = command.query(port, wire.AttrPKeyTable, attr.PKeyModifier(0, number), block.Decode)
	return block, err
}

// pkeyCache is a copy of a port's P_Key table, slot by slot.
type pkeyCache []wire.PKey

// readPKeys reads a port's whole table, or fails: a part of one would pass for empty slots.
func (command madInterface) readPKeys(port wire.PortNum) (pkeyCache, error) {
	var info attr.NodeInfo
	if err := command.query(port, wire.AttrNodeInfo, 0, info.Decode); err != nil {
		return nil, err
	}
	table := make(pkeyCache, info.PartitionCap)
	for number := 0; number*attr.PKeysPerBlock < len(table); number++ {
		block, err := command.pkeyBlock(port, number)
		if err != nil {
			return nil, err
		}
		copy(table.block(number), block[:])
	}
	return table, nil
}

// block returns the slots of a block, as far as the table has them.
func (c pkeyCache) block(number int) []wire.PKey {
	slots := c[min(number*attr.PKeysPerBlock, len(c)):]
	return slots[:min(len(slots), attr.PKeysPerBlock)]
}
