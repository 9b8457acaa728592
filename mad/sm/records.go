package sm

import (
	"github.com/ibfab/ibfab/fabric/wire"
	"github.com/ibfab/ibfab/fabric/wire/attr"
)

var finders = map[wire.Attribute]finder{
	wire.AttrNodeRecord:          findNodes,
	wire.AttrPortInfoRecord:      findPorts,
	wire.AttrLinkRecord:          findLinks,
	wire.AttrPathRecord:          findPaths,
	wire.AttrPKeyTableRecord:     findPKeyTables,
	wire.AttrSwitchInfoRecord:    findSwitches,
	wire.AttrLinearRecord:        findForwarding,
	wire.AttrSMInfoRecord:        findManager,
	wire.AttrSLToVLRecord:        findMaps,
	wire.AttrVLArbitrationRecord: findArbitration,
	wire.AttrGUIDInfoRecord:      findGUIDs,
	wire.AttrInformInfoRecord:    findSubscriptions,
	wire.AttrServiceRecord:       findNone,
	wire.AttrMCMemberRecord:      findNone,
	wire.AttrMulticastRecord:     findNone,
}

// findNone serves the tables of things that cannot be created here.
func findNone(*administrator, *query) wire.MADStatus { return 0 }

func findNodes(_ *administrator, q *query) wire.MADStatus {
	var r attr.NodeRecord
	for m := range q.about(&r, &r.LID, 0) {
		r = attr.NodeRecord{LID: m.base, Info: m.node.info, Description: m.node.description}
		r.Info.PortGUID, r.Info.LocalPort = m.guid, m.number
		q.offer(&r)
	}
	return 0
}

func findPorts(_ *administrator, q *query) wire.MADStatus {
	var ignored uint64 = attr.PortInfoRecordOptions
	if q.mad.Modifier()&attr.MatchCapabilities != 0 {
		ignored |= attr.PortInfoRecordCapabilities
	}
	if q.mad.Modifier()&attr.MatchCapabilities2 != 0 {
		ignored |= attr.PortInfoRecordCapabilities2
	}
	var asked attr.PortInfoRecord
	for m := range q.about(&asked, &asked.LID, ignored) {
		for _, p := range m.ownPorts() {
			lacks := q.components&attr.PortInfoRecordCapabilities != 0 && asked.Info.Capabilities&^p.info.Capabilities != 0 ||
				q.components&attr.PortInfoRecordCapabilities2 != 0 && asked.Info.Capabilities2&^p.info.Capabilities2 != 0
			if r := (attr.PortInfoRecord{LID: m.base, Port: p.number, Info: p.info}); !lacks {
				r.Info.MKey = 0
				q.offer(&r)
			}
		}
	}
	return 0
}

func findLinks(_ *administrator, q *query) wire.MADStatus {
	var asked attr.LinkRecord
	for m := range q.about(&asked, &asked.FromLID, attr.LinkToLID) {
		for number, peer := range q.topology.Node(m.at.Node).Peers() {
			far := q.memberAt(peer)
			if (m.node.isSwitch() || number == m.number) && q.requester.sees(far) &&
				(q.components&attr.LinkToLID == 0 || q.owner(asked.ToLID) == far) {
				q.offer(&attr.LinkRecord{FromLID: m.base, FromPort: number, ToPort: peer.Port, ToLID: far.base})
			}
		}
	}
	return 0
}

func findPKeyTables(_ *administrator, q *query) wire.MADStatus {
	if q.mad.SA().SMKey != attr.TrustedKey {
		return wire.StatusRequestInvalid
	}
	var r attr.PKeyTableRecord
	for m := range q.about(&r, &r.LID, 0) {
		for _, p := range m.ownPorts() {
			for block := range blocksFor(len(p.pkeys), attr.PKeysPerBlock) {
				r = attr.PKeyTableRecord{LID: m.base, Block: uint16(block), Port: p.number}
				copy(r.Keys[:], blockOf(p.pkeys, block, attr.PKeysPerBlock))
				q.offer(&r)
			}
		}
	}
	return 0
}

func findSwitches(_ *administrator, q *query) wire.MADStatus {
	var r attr.SwitchInfoRecord
	for m := range q.about(&r, &r.LID, 0) {
		if m.node.isSwitch() {
			q.offer(&attr.SwitchInfoRecord{LID: m.base, Info: m.node.switchInfo})
		}
	}
	return 0
}

func findForwarding(_ *administrator, q *query) wire.MADStatus {
	var r attr.LinearRecord
	for m := range q.about(&r, &r.LID, 0) {
		for number, block := range m.node.forwarding {
			r = attr.LinearRecord{LID: m.base, Block: uint16(number), Exits: block.exits}
			q.offer(&r)
		}
	}
	return 0
}

func findManager(a *administrator, q *query) wire.MADStatus {
	var r attr.SMInfoRecord
	for m := range q.about(&r, &r.LID, 0) {
		if m.port == a.subnet.own {
			q.offer(&attr.SMInfoRecord{LID: m.base, Info: a.info()})
		}
	}
	return 0
}

// findMaps returns the maps that the manager has written, since it reads none.
func findMaps(_ *administrator, q *query) wire.MADStatus {
	var r attr.SLToVLRecord
	for m := range q.about(&r, &r.LID, 0) {
		if m.qosSet {
			q.offer(&attr.SLToVLRecord{LID: m.base, Out: m.number, Map: attr.SLToVLTable(q.plan.SLToVL())})
		}
		if !m.node.mapsSet {
			continue
		}
		for in := range m.node.ports {
			for out := range m.node.outerPorts() {
				q.offer(&attr.SLToVLRecord{LID: m.base, In: wire.PortNum(in), Out: out.number, Map: attr.SLToVLTable(q.plan.SLToVL())})
			}
		}
	}
	return 0
}

// findArbitration returns the tables that the manager has written, since it reads none.
func findArbitration(_ *administrator, q *query) wire.MADStatus {
	var r attr.VLArbitrationRecord
	for m := range q.about(&r, &r.LID, 0) {
		for _, p := range m.ownPorts() {
			if !p.qosSet {
				continue
			}
			for number, block := range arbitrationBlocks(&p, q.plan.Arbitration()) {
				if block != nil {
					q.offer(&attr.VLArbitrationRecord{LID: m.base, Port: p.number, Block: uint8(number), Weights: *block})
				}
			}
		}
	}
	return 0
}

// findGUIDs returns each port's own GUID, since the manager assigns no others.
func findGUIDs(_ *administrator, q *query) wire.MADStatus {
	var r attr.GUIDInfoRecord
	for m := range q.about(&r, &r.LID, 0) {
		q.offer(&attr.GUIDInfoRecord{LID: m.base, GUIDs: attr.GUIDBlock{m.guid}})
	}
	return 0
}
