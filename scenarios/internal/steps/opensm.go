package steps

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/ibfab/ibfab/bridge"
	"github.com/ibfab/ibfab/fabric"
	"github.com/ibfab/ibfab/fabric/route"
	"github.com/ibfab/ibfab/fabric/topo"
	"github.com/ibfab/ibfab/fabric/wire"
	"github.com/ibfab/ibfab/internal/input"
	"github.com/ibfab/ibfab/scenarios/internal/spec"
)

// realManager is the word for OpenSM after "bring_up".
const realManager = "opensm"

// OpenSMFailure is a way in which OpenSM has failed a run.
type OpenSMFailure struct {
	Expected string
	Seen     string
}

// OpenSMFailure says how the OpenSM of the bring-up has failed, or is nil. Being killed by a fault is no failure.
func (r *Run) OpenSMFailure() *OpenSMFailure { return programsOf(r).failure }

type openSMSettings struct {
	args   []string
	qos    bool
	source *spec.Value
}

var openSMSection = SubnetKeys(func(_ *Setup, o *openSMSettings) spec.Keys {
	return spec.Keys{spec.NewKey("args", &o.args, programWords(`[-p, "10"]`),
		"Added to OpenSM's command line, after the options that the other keys stand for.")}
}, func(s *Setup, o *openSMSettings, at *spec.Value) error {
	o.qos, o.source = at.Get("qos") != nil, at
	s.warnUnlessBringUpUses(at, "args", s.BringUp.Name == realManager, realManager)
	return nil
})

func init() {
	RegisterBringUp(BringUp{
		Name: realManager, Help: "The real OpenSM runs on simulated time. It needs `--allow-exec`.",
		Manages: true, Check: checkOpenSM, Start: startOpenSM,
	})
	partitionSetters[realManager] = reloadOpenSM
}

// hasOption reports whether args give one of OpenSM's options.
func (o *openSMSettings) hasOption(short, long string) bool {
	return slices.ContainsFunc(o.args, func(arg string) bool {
		return strings.HasPrefix(arg, short) || arg == long || strings.HasPrefix(arg, long+"=")
	})
}

// choosesEngine reports whether OpenSM runs with args that name a routing engine, or a configuration file that may.
func (o *openSMSettings) choosesEngine(s *Setup) bool {
	return s.BringUp.Name == realManager && (o.hasOption("-R", "--routing_engine") || o.hasOption("-F", "--config"))
}

func checkOpenSM(s *Setup, at *spec.Value) error {
	o := openSMSection.Of(s)
	s.NeedExec(cmp.Or(at.Get("bring_up"), at))
	switch args := at.Get("args"); {
	case o.hasOption("-B", "--daemon"):
		return args.Errorf("as a daemon OpenSM could not be followed").Remedy("leave the option out")
	case o.hasOption("-F", "--config") && o.qos:
		return args.Errorf("a configuration file would replace the one that holds qos").Remedy("move the qos settings into that file")
	case o.hasOption("-P", "--Pconfig") && s.Options.Route.Partitions != nil:
		return args.Errorf(`the partitions are given both here and by "partitions"`).Remedy(`keep only "partitions"`)
	case o.hasOption("-P", "--Pconfig"):
		s.Later(func() error {
			if !slices.ContainsFunc(s.Entries, func(e *Entry) bool { return e.Kind.Name == "set_partition" }) {
				return nil
			}
			return args.Errorf("set_partition cannot change a partitions file of your own").Remedy(`name the file by "partitions" instead`)
		})
	}
	return cmp.Or(checkOpenSMCongestion(s, at), checkManager(s, at))
}

func startOpenSM(r *Run, up func()) error {
	at, _ := r.Setup.ManagerPort()
	settings, node := openSMSection.Of(r.Setup), r.Bed.Fabric().Node(at.Node)
	if !node.Powered() {
		return nil // The subnet never comes up, which fails the run.
	}
	programs, err := needPrograms(r)
	if err != nil {
		return err
	}
	log, err := programs.create("opensm.log")
	if err != nil {
		return err
	}
	args, err := settings.translate(r.Setup.Topology, r.Setup.Options.Route, programs.dir)
	if err != nil {
		return err
	}
	if r.Setup.Options.Route.Engine == route.DragonflyPlus {
		keepTablesCurrent(r, programs.dir)
	}
	config := bridge.OpenSM{Node: node.Spec().GUID().String(), Args: append(args, settings.args...), Dir: r.Setup.Dir, Log: log, Isolated: !r.Endless}
	if partitions := r.Setup.Options.Route.Partitions; partitions != nil {
		config.Partitions = []byte(partitions.String())
	}
	wasUp := false
	return programs.StartOpenSM(config, func() {
		wasUp = true
		r.Bed.UpdatePortGroups()
		up()
		node.Emit(fabric.Event{Kind: fabric.SubnetUp, Port: at.Port})
	}, func(status int, report error) {
		_, disobeyed := errors.AsType[*input.Error](report)
		seen := strings.ReplaceAll(report.Error(), programs.dir, "...")
		switch {
		case disobeyed && !r.Endless:
			programs.failure = &OpenSMFailure{"OpenSM to do as it was asked", seen}
		case disobeyed, !wasUp && status < bySignal: // Its arguments are at fault, as a rule.
			r.Abort(settings.source.Wrap(report))
		case status != 0:
			programs.failure = &OpenSMFailure{"OpenSM to keep running", seen}
		}
	})
}

// translate gives the options that make OpenSM follow the keys of "subnet". Some need files, which go in dir.
// The bridge adds what the keys leave to the topology.
func (o *openSMSettings) translate(t *topo.Topology, plan route.Options, dir string) (args []string, err error) {
	withFile := func(option, name, text string) {
		path := filepath.Join(dir, name)
		args, err = append(args, option, path), cmp.Or(err, os.WriteFile(path, []byte(text), 0o600))
	}
	args = []string{"-g", plan.Manager.String()}
	engine := plan.Engine
	if engine == route.DragonflyPlus { // OpenSM lacks this engine, so it is given the tables.
		engine = route.File
	}
	if engine != route.MinHop {
		args = append(args, "-R", engine.String())
	}
	if len(plan.Roots) > 0 {
		withFile("-a", "roots.conf", joinAll(plan.Roots, "\n", wire.GUID.String)+"\n")
	}
	if engine == route.File { // The user's own file may lack GUIDs, or be saved in a way that OpenSM does not read.
		loaded, err := route.New(t, plan)
		if err != nil {
			return nil, err
		}
		withFile("-U", tablesFile, loaded.DumpTables())
	}
	if plan.FreshLIDs {
		args = append(args, "-r")
	}
	if plan.LMC > 0 {
		args = append(args, "-l", strconv.Itoa(int(plan.LMC)))
	}
	if plan.NoEnforcement {
		args = append(args, "-Z", "off")
	}
	config := openSMCongestion(t, plan.Congestion)
	if o.qos {
		config += openSMQoS(plan)
	}
	if config != "" {
		withFile("-F", "opensm.conf", config)
	}
	return args, err
}

func openSMQoS(plan route.Options) string {
	tables := plan.Arbitration
	if len(tables.High)+len(tables.Low) == 0 {
		tables = wire.DefaultVLArbitration()
		tables.HighLimit = plan.Arbitration.HighLimit
	}
	table := func(entries []wire.VLWeight) string { // For an empty one OpenSM would take its default.
		return cmp.Or(joinAll(entries, ",", func(e wire.VLWeight) string { return fmt.Sprintf("%d:%d", e.VL, e.Weight) }), "0:0")
	}
	lanes := joinAll(plan.SLToVL[:], ",", func(vl wire.VL) string { return strconv.Itoa(int(vl)) })
	return fmt.Sprintf("qos TRUE\nqos_sl2vl %s\nqos_vlarb_high %s\nqos_vlarb_low %s\nqos_high_limit %d\n",
		lanes, table(tables.High), table(tables.Low), tables.HighLimit)
}

func joinAll[T any](items []T, separator string, format func(T) string) string {
	texts := make([]string, len(items))
	for i, item := range items {
		texts[i] = format(item)
	}
	return strings.Join(texts, separator)
}

func reloadOpenSM(t *Task, partitions *route.Partitions) {
	t.Hold()
	err := programsOf(t.Run).SetPartitions([]byte(partitions.String()), func(failure error) {
		if failure != nil {
			t.Fail("%v", failure)
		}
		t.End(OK)
	})
	if err != nil {
		t.Abort(err)
	}
}
