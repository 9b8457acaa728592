package hca

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/ibfab/ibfab/fabric/wire"
	"github.com/ibfab/ibfab/hca/internal/device"
	"github.com/ibfab/ibfab/hca/internal/pcie"
	"github.com/ibfab/ibfab/sim"
	"github.com/ibfab/ibfab/sim/unit"
)

// Model is a generation of ConnectX.
type Model uint8

// The models.
const (
	ConnectX2 Model = iota + 2
	ConnectX3
	ConnectX4
	ConnectX5
	ConnectX6
	ConnectX7
	ConnectX8
)

// Models lists them all, oldest first.
func Models() []Model {
	return []Model{ConnectX2, ConnectX3, ConnectX4, ConnectX5, ConnectX6, ConnectX7, ConnectX8}
}

func (m Model) String() string { return fmt.Sprintf("cx%d", uint8(m)) }

// ModelFor returns the model that is usual on links of a speed.
func ModelFor(speed wire.Speed) Model {
	switch {
	case speed <= wire.FDR:
		return ConnectX3
	case speed == wire.EDR:
		return ConnectX5
	case speed == wire.HDR:
		return ConnectX6
	case speed == wire.NDR:
		return ConnectX7
	}
	return ConnectX8
}

// PCIe is the generation and the width of a slot.
type PCIe struct {
	Generation, Lanes int
}

// ParsePCIe reads a slot such as "3x8".
func ParsePCIe(text string) (PCIe, error) {
	var p PCIe
	if _, err := fmt.Sscanf(text, "%dx%d", &p.Generation, &p.Lanes); err != nil || !p.valid() || p.String() != text {
		return PCIe{}, fmt.Errorf("%q is not a PCIe slot; write a generation (1 to %d), x and the lanes (1, 2, 4, 8, 16 or 32), as in 3x8",
			text, pcie.Generations)
	}
	return p, nil
}

func (p PCIe) String() string { return fmt.Sprintf("%dx%d", p.Generation, p.Lanes) }

func (p PCIe) valid() bool {
	return p.Generation >= 1 && p.Generation <= pcie.Generations && slices.Contains([]int{1, 2, 4, 8, 16, 32}, p.Lanes)
}

// Adapter holds the physical parameters of a card and its host. Sizes are in bytes, and times are net of link delay.
type Adapter struct {
	PCIe PCIe
	// PCIePayload is the most in one PCIe packet: a power of two from 128 to 4096.
	// If it is 0, hosts have 128 up to generation 2 and 256 after.
	PCIePayload int
	// PCIeReads is how many reads of a WQE or of a packet's payload may be outstanding, for all QPs together.
	PCIeReads int
	// PCIeReadLatency is a read's round trip and PCIeWriteLatency a write's one way, without the time for their bytes.
	PCIeReadLatency, PCIeWriteLatency sim.Duration

	// SendLatency and ReceiveLatency are what each packet spends in the card's two pipelines.
	SendLatency, ReceiveLatency sim.Duration
	// StagingTime is what each KiB of a packet adds to either, as the card stores a packet whole before passing it on.
	StagingTime sim.Duration
	// PacketGap is the idle time after each packet sent.
	PacketGap sim.Duration
	// SendBuffer is how far the card fetches ahead of the wire, on each VL.
	SendBuffer int

	// PostTime is the processor's time to write one send WQE, and BlueFlameTime to push each 64 bytes of it.
	PostTime, BlueFlameTime sim.Duration
	// PollTime is its time to poll one completion through the verbs.
	PollTime sim.Duration
	// CompletionTime is the kernel's time for one completion of QP0 or QP1, from the interrupt to the MAD layer's return.
	CompletionTime sim.Duration
	// InterruptTime is the time from an event's reaching host memory to the call of its handler.
	InterruptTime sim.Duration
	// CommandTime is how long a command to the firmware blocks the driver.
	CommandTime sim.Duration
}

// Adapter returns the parameters of a model. They are fitted to published perftest runs: see docs/validation.md.
// There was no such run of a ConnectX-8, so it has a ConnectX-7's timings, scaled to twice the rate.
func (m Model) Adapter() Adapter {
	const ns, kib = sim.Nanosecond, 1024
	a := Adapter{
		PCIe: PCIe{3, 8}, PCIeReads: 32, PCIeReadLatency: 350 * ns, PCIeWriteLatency: 80 * ns,
		SendLatency: 210 * ns, ReceiveLatency: 210 * ns, StagingTime: 103 * ns, PacketGap: 16 * ns, SendBuffer: 16 * kib,
		PostTime: 155 * ns, BlueFlameTime: 55 * ns, PollTime: 45 * ns,
		CompletionTime: 500 * ns, InterruptTime: 2 * sim.Microsecond, CommandTime: 10 * sim.Microsecond,
	}
	if m == ConnectX2 {
		a.PCIe = PCIe{2, 8}
	}
	if m >= ConnectX4 {
		a.PCIe, a.PCIeReads, a.PCIeReadLatency = PCIe{3, 16}, 64, 330*ns
		a.SendLatency, a.ReceiveLatency, a.StagingTime, a.PacketGap, a.SendBuffer = 155*ns, 155*ns, 2*ns, 3*ns, 32*kib
		a.PostTime, a.BlueFlameTime = 130*ns, 25*ns
	}
	if m >= ConnectX5 {
		a.SendLatency, a.ReceiveLatency, a.PCIeReadLatency = 220*ns, 220*ns, 380*ns
	}
	if m >= ConnectX6 {
		a.PCIe, a.PCIeReadLatency, a.PCIeWriteLatency = PCIe{4, 16}, 520*ns, 150*ns
		a.SendLatency, a.ReceiveLatency, a.StagingTime, a.PacketGap, a.SendBuffer = 320*ns, 320*ns, 40*ns, 1*ns, 64*kib
		a.PostTime = 170 * ns
	}
	if m >= ConnectX7 {
		a.PCIe, a.PCIeReads, a.PCIeReadLatency = PCIe{5, 16}, 128, 440*ns
		a.SendLatency, a.ReceiveLatency, a.StagingTime = 285*ns, 285*ns, 30*ns
	}
	if m >= ConnectX8 {
		a.PCIe, a.PCIeReads = PCIe{6, 16}, 256
		a.StagingTime, a.PacketGap, a.SendBuffer = 15*ns, ns/2, 128*kib
	}
	return a
}

// checkSlot says so if the slot carries less payload than a link of a rate does.
func (a *Adapter) checkSlot(link wire.LinkRate) error {
	bus := pcie.New(a.deviceConfig(0).Bus)
	if slot := bus.BitsPerSecond(); slot < link.BitsPerSecond() {
		return fmt.Errorf("the adapter's PCIe %v slot carries at most %s, less than the %s of its %v link",
			a.PCIe, unit.BitRate.Round(slot), unit.BitRate.Round(link.BitsPerSecond()), link)
	}
	return nil
}

func (a *Adapter) check() error {
	switch {
	case !a.PCIe.valid():
		_, err := ParsePCIe(a.PCIe.String())
		return err
	case !slices.Contains([]int{0, 128, 256, 512, 1024, 2048, 4096}, a.PCIePayload):
		return fmt.Errorf("no PCIe payload has %d bytes; use a power of two from 128 to 4096", a.PCIePayload)
	case a.PCIeReads < 1 || a.SendBuffer < 1:
		return errors.New("the outstanding PCIe reads and the send buffer must be above 0")
	case min(a.PCIeReadLatency, a.PCIeWriteLatency, a.SendLatency, a.ReceiveLatency, a.StagingTime, a.PacketGap,
		a.PostTime, a.BlueFlameTime, a.PollTime, a.CompletionTime, a.InterruptTime, a.CommandTime) < 0:
		return errors.New("an adapter's times must not be negative")
	}
	return nil
}

func (a *Adapter) deviceConfig(split sim.Chance) device.Config {
	payload := 256
	if a.PCIe.Generation <= 2 {
		payload = 128
	}
	return device.Config{
		Bus: pcie.Config{
			Generation: a.PCIe.Generation, Lanes: a.PCIe.Lanes, MaxPayload: cmp.Or(a.PCIePayload, payload),
			Reads: a.PCIeReads, ReadLatency: a.PCIeReadLatency, WriteLatency: a.PCIeWriteLatency,
		},
		SendLatency: a.SendLatency, ReceiveLatency: a.ReceiveLatency, Staging: a.StagingTime,
		Gap: a.PacketGap, SendBuffer: a.SendBuffer, Split: split,
	}
}
