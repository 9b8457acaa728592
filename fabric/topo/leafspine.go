package topo

import (
	"cmp"
	"fmt"

	"github.com/ibfab/ibfab/fabric/wire"
)

// Pod is a two-level tree, in which every leaf is cabled to every spine.
//
// A leaf has its adapters on the lowest ports, and then its cables to each spine in turn. A spine has the cables from each leaf in
// turn, and then those that leave the pod.
type Pod struct {
	Leaves, Spines int
	// Hosts is the number of adapters on each leaf.
	Hosts int
	// Cables join each leaf to each spine. Zero means 1.
	Cables int
	// Rails is the number of adapters in each host. So many leaves form a unit, and adapter r of each of its hosts goes to its
	// leaf r. Zero means 1.
	Rails int
}

// Core is the third level of a tree, which joins several pods.
//
// The spines of a pod and the cores are dealt in turn into planes, of which there are as many as divides both numbers. Each spine
// is cabled to every core of its plane.
type Core struct {
	// Pods is the number of pods. Zero means 1.
	Pods int
	// Cores is zero for a tree of two levels.
	Cores int
	// Cables join each spine to each core of its plane. Zero means the fewest that give a spine as many cables up as down.
	Cables int
}

// LeafSpine returns a tree of two or three levels. Its adapters are called "host-N mlx5_R" and come host by host. They are followed
// by leaf-N, spine-N and core-N, numbered from 0 through all pods.
func LeafSpine(pod Pod, core Core) (*Topology, error) {
	pod, core.Pods = pod.withDefaults(), cmp.Or(core.Pods, 1)
	if err := cmp.Or(pod.check(), core.check()); err != nil {
		return nil, err
	}
	planes := greatestCommonDivisor(pod.Spines, core.Cores)
	coresOfSpine, spinesOfPlane := core.Cores/planes, pod.Spines/planes
	if core.Cables == 0 && core.Cores > 0 {
		core.Cables = (pod.spineDownlinks() + coresOfSpine - 1) / coresOfSpine
	}
	uplinks, corePorts := boundedProduct(coresOfSpine, core.Cables), boundedProduct(core.Pods, spinesOfPlane, core.Cables)
	if err := cmp.Or(
		checkPorts("spine", pod.spineDownlinks()+uplinks, "give it fewer cables to the cores, or a pod fewer leaves"),
		checkPorts("core", corePorts, "use more cores, or fewer cables to each"),
		pod.checkLIDs(core.Pods, core.Cores),
	); err != nil {
		return nil, err
	}

	g, firstSpine := pod.generate(core.Pods, uplinks)
	firstCore := firstSpine + NodeIndex(core.Pods*pod.Spines)
	for i := range core.Cores {
		g.add(wire.Switch, fmt.Sprintf("core-%d", i), coreGUIDs+wire.GUID(i)*guidStride, corePorts)
	}
	for spine := range core.Pods * pod.Spines {
		for uplink := range uplinks {
			top, parallel := uplink/core.Cables*planes+spine%planes, uplink%core.Cables
			g.join(firstSpine+NodeIndex(spine), pod.spineDownlinks()+uplink+1, firstCore+NodeIndex(top), spine/planes*core.Cables+parallel+1)
		}
	}
	return g.finish()
}

// DragonflyPlus returns groups that are each a pod, with so many global cables between the spines of every two. The spines of a
// group take its global cables in turn. Nodes are named as by [LeafSpine].
func DragonflyPlus(groups int, pod Pod, global int) (*Topology, error) {
	pod = pod.withDefaults()
	if err := pod.check(); err != nil {
		return nil, err
	}
	if groups < 1 || global < 1 {
		return nil, refuse("a Dragonfly+ cannot have %d groups with %d cables between every two", groups, global).Remedy("give it at least one of each")
	}
	globalPorts := (boundedProduct(groups-1, global) + pod.Spines - 1) / pod.Spines
	if err := cmp.Or(
		checkPorts("spine", pod.spineDownlinks()+globalPorts, "use more spines, or fewer groups or global cables"),
		pod.checkLIDs(groups, 0),
		checkSize(0, boundedProduct(groups, pod.Spines, globalPorts)),
	); err != nil {
		return nil, err
	}

	g, firstSpine := pod.generate(groups, globalPorts)
	g.builder.t.dragonflyPlus = true
	// Each group numbers the others from 0, leaving itself out.
	end := func(group, other, cable int) (NodeIndex, int) {
		turn := other*global + cable
		return firstSpine + NodeIndex(group*pod.Spines+turn%pod.Spines), pod.spineDownlinks() + turn/pod.Spines + 1
	}
	for low := range groups {
		for high := low + 1; high < groups; high++ {
			for cable := range global {
				near, nearPort := end(low, high-1, cable)
				far, farPort := end(high, low, cable)
				g.join(near, nearPort, far, farPort)
			}
		}
	}
	return g.finish()
}

// IsDragonflyPlus reports whether [DragonflyPlus] made the topology.
func (t *Topology) IsDragonflyPlus() bool { return t.dragonflyPlus }

func (p Pod) withDefaults() Pod {
	p.Cables, p.Rails = cmp.Or(p.Cables, 1), cmp.Or(p.Rails, 1)
	return p
}

func (p Pod) leafPorts() int      { return min(p.Hosts, maxTotalPorts) + boundedProduct(p.Spines, p.Cables) }
func (p Pod) spineDownlinks() int { return boundedProduct(p.Leaves, p.Cables) }

func (p Pod) check() error {
	switch {
	case min(p.Leaves, p.Spines, p.Hosts, p.Cables, p.Rails) < 1:
		return refuse("a tree cannot have %d leaves, %d spines, %d hosts, %d cables and %d rails", p.Leaves, p.Spines, p.Hosts, p.Cables, p.Rails).
			Remedy("give it at least one of each")
	case p.Leaves%p.Rails != 0:
		return refuse("%d leaves do not make whole units of %d rails", p.Leaves, p.Rails).Remedy("make the leaves a multiple of the rails")
	}
	return cmp.Or(
		checkPorts("leaf", p.leafPorts(), "give it fewer hosts, or fewer cables to the spines"),
		checkPorts("spine", p.spineDownlinks(), "use fewer leaves or cables, or divide the leaves into several pods or groups"),
	)
}

func (c Core) check() error {
	switch {
	case min(c.Pods, c.Cores, c.Cables) < 0:
		return refuse("a tree cannot have %d pods, %d cores and %d cables to each", c.Pods, c.Cores, c.Cables).Remedy("give it at least one of each")
	case c.Cores == 0 && (c.Pods > 1 || c.Cables > 0):
		return refuse("a third level needs cores").Remedy("add cores, or leave out pods and core_cables")
	}
	return nil
}

func checkPorts(kind string, ports int, remedy string) error {
	if ports > MaxPorts {
		return refuse("a %s would need %s ports, and a switch has at most %d", kind, boundedCount(ports), MaxPorts).Remedy("%s", remedy)
	}
	return nil
}

func (p Pod) checkLIDs(pods, cores int) error {
	lids := boundedProduct(pods, p.Leaves*(p.Hosts+1)+p.Spines) + min(cores, maxTotalPorts)
	if lids > int(wire.MaxUnicastLID) {
		return refuse("the fabric would need %s LIDs, and a subnet has only %d", boundedCount(lids), wire.MaxUnicastLID).Remedy("use fewer hosts or switches")
	}
	return nil
}

// generate adds and cables the nodes of so many pods. Each spine has some free ports after those of its leaves.
func (p Pod) generate(pods, freePorts int) (g *generator, firstSpine NodeIndex) {
	g = new(generator)
	leaves := pods * p.Leaves
	adapters := leaves * p.Hosts
	firstLeaf, firstSpine := NodeIndex(adapters), NodeIndex(adapters+leaves)
	for i := range adapters {
		g.addHost(i, fmt.Sprintf("host-%d mlx5_%d", i/p.Rails, i%p.Rails), 1)
	}
	for i := range leaves {
		g.addSwitch(i, fmt.Sprintf("leaf-%d", i), p.leafPorts())
	}
	for i := range pods * p.Spines {
		g.add(wire.Switch, fmt.Sprintf("spine-%d", i), aggGUIDs+wire.GUID(i)*guidStride, p.spineDownlinks()+freePorts)
	}
	for i := range adapters {
		host, rail := i/p.Rails, i%p.Rails
		g.join(NodeIndex(i), 1, firstLeaf+NodeIndex(host/p.Hosts*p.Rails+rail), host%p.Hosts+1)
	}
	for leaf := range leaves {
		for uplink := range p.Spines * p.Cables {
			spine, parallel := leaf/p.Leaves*p.Spines+uplink/p.Cables, uplink%p.Cables
			g.join(firstLeaf+NodeIndex(leaf), p.Hosts+uplink+1, firstSpine+NodeIndex(spine), leaf%p.Leaves*p.Cables+parallel+1)
		}
	}
	return g, firstSpine
}

func greatestCommonDivisor(a, b int) int {
	for b != 0 {
		a, b = b, a%b
	}
	return a
}
