package drill_test

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"
)

// TestUnrulyPeersMatchLinux goes where well-meant exchanges do not: every kind of agent and class, control MADs that
// make no sense, directed routes and full queues.
func TestUnrulyPeersMatchLinux(t *testing.T) {
	compareWithLinux(t, unrulyDrill)
}

type client struct {
	name    string
	class   int
	keys    string
	stack   bool
	hasFile bool
}

// topic is a transaction that the peer may speak of.
type topic struct {
	tid           string
	class, method int
	length        int
}

// unruly writes a drill that stays clear of what the format leaves unspecified.
type unruly struct {
	*rand.Rand
	strings.Builder
	clients []client
	topics  []topic
	sends   int
	serial  int
	holding bool
	// flooded stops the clock. An ACK that is still queued when its transfer is forgotten has Linux read a freed
	// address handle, so where it goes is anybody's guess.
	flooded bool
}

func unrulyDrill(seed int) string {
	u := &unruly{Rand: rand.New(rand.NewPCG(uint64(seed), 0))}
	u.line("config recvq=%d sendq=64", pick(u, 0, 64, 90, 512))
	u.line("open file=f")
	for _, c := range []client{
		{name: "sa", class: 0x03, keys: "class=3 methods=1,2,0x12 rmpp=1", stack: true},
		{name: "dev", class: 0x06, keys: "class=6 methods=1,2,7 rmpp=1", stack: true},
		{name: "cli", class: 0x30, keys: "rmpp=1", stack: true},
		{name: "own", class: 0x30, keys: "class=0x30 methods=1,2 rmpp=1 user-rmpp=1"},
		{name: "plain", class: 0x12, keys: "class=0x12 methods=1,0x12"},
		{name: "bm", class: 0x05, keys: "class=5 methods=1,2"},
		{name: "dr", class: 0x81, keys: "class=0x81 methods=1,7"},
	} {
		c.hasFile = u.IntN(3) == 0
		u.line("register agent=%s %s%s", c.name, c.keys, when(c.hasFile, " file=f"))
		u.clients = append(u.clients, c)
	}
	for range 150 {
		pick(u, u.send, u.send, u.newTopic, u.receive, u.receive, u.receive, u.receive, u.receive, u.receive, u.other)()
	}
	u.line("unregister agent=%s", pick(u, u.clients...).name)
	u.WriteString("+100000 wait\n" + strings.Repeat("+0 read size=9999\n", 30))
	return u.String()
}

func pick[T any](u *unruly, choices ...T) T { return choices[u.IntN(len(choices))] }

func when(condition bool, text string) string {
	if condition {
		return text
	}
	return ""
}

// rarely gives one of the keys, one time in so many.
func (u *unruly) rarely(in int, keys ...string) string {
	return when(u.IntN(in) == 0, " "+pick(u, keys...))
}

func (u *unruly) line(format string, args ...any) {
	gap := 0
	if u.IntN(8) == 0 && !u.flooded {
		gap = pick(u, 1, 1, 50, 100, 1900, 2000, 10000)
	}
	_, _ = fmt.Fprintf(u, "+%d %s\n", gap, fmt.Sprintf(format, args...))
}

func (u *unruly) recent() topic {
	if len(u.topics) == 0 {
		u.newTopic()
	}
	return u.topics[max(0, len(u.topics)-1-pick(u, 0, 0, 0, 0, 1, 1, 2, 5))]
}

func (u *unruly) newTopic() {
	u.serial++
	c := pick(u, u.clients...)
	u.topics = append(u.topics, topic{fmt.Sprintf("%s:%d", c.name, u.serial), c.class, pick(u, 0x81, 0x82, 0x92), u.length()})
}

func (u *unruly) length() int { return pick(u, 0, 1, 192, 200, 216, 400, 600, u.IntN(3000)) }

func (u *unruly) route() string {
	return u.rarely(10, "lid=3") + u.rarely(10, "rqp=7", "sl=3", "pkey=2")
}

func (u *unruly) directedRoute() string {
	return pick(u, "", "", " path=1", " path=1,4", " path=2") + u.rarely(2, "hop=1", "hop=2", "hop=3") +
		u.rarely(3, "status=0x8000") + u.rarely(2, "rpath=1", "rpath=5,1", "rpath=2")
}

func (u *unruly) send() {
	u.serial++
	c := pick(u, u.clients...)
	t := topic{fmt.Sprintf("%s:%d", c.name, u.serial), c.class, pick(u, 0x01, 0x02, 0x12, 0x81, 0x92, 0x07), u.length()}
	if u.IntN(12) == 0 && c.class != 0x81 {
		t.class = pick(u, 0x03, 0x04, 0x31)
	}
	u.topics = append(u.topics, t)

	keys := u.rarely(4, "len=0", "len=100", "len=300")
	switch hasRMPP := t.class != 0x04 && t.class != 0x05; {
	case t.class == 0x81:
		keys += u.directedRoute()
	case hasRMPP && (c.stack && u.IntN(4) > 0 || u.IntN(10) == 0):
		keys = fmt.Sprintf(" rmpp=data len=%d", t.length)
	case hasRMPP && (!c.stack || c.hasFile):
		keys += u.rarely(2, "rmpp=data seg=1", "rmpp=ack seg=1 win=3", "rmpp=data seg=2 flags=-")
	}
	verb := "write"
	if !c.hasFile {
		verb = "send"
		u.sends++
	}
	u.line("%s agent=%s class=%#x method=%#x tid=%s timeout=%d retries=%d%s%s%s", verb, c.name, t.class, t.method, t.tid,
		pick(u, 0, 0, 50, 2000, 2001, 30000), u.IntN(3), keys, u.route(), u.rarely(10, "mod=1", "patch=40:ff"))
}

func (u *unruly) receive() {
	t := u.recent()
	segment := pick(u, 0, 1, 1, 1, 2, 2, 3, 4, 9, 0xffffffff)
	keys := pick(u,
		"",
		fmt.Sprintf(" rmpp=data len=%d seg=%d", t.length, segment),
		fmt.Sprintf(" rmpp=data len=%d seg=1..%d", t.length, 1+u.IntN(12)),
		fmt.Sprintf(" rmpp=ack seg=%d win=%d", segment, pick(u, 0, 1, 2, 3, 9, 20, 0x80000000)),
		fmt.Sprintf(" rmpp=ack seg=%d win=%d", u.IntN(4), 3+u.IntN(20)),
		fmt.Sprintf(" rmpp=ack seg=%d win=20", (t.length+199)/200),
	)
	if u.IntN(15) == 0 {
		keys = pick(u, " rmpp=stop", " rmpp=abort", " rmpp=0", " rmpp=9") + u.rarely(1, "rstatus=1", "rstatus=118", "rstatus=128")
	} else {
		keys += u.rarely(8, "flags=AL", "flags=AF", "flags=AFL paylen=3", "flags=FL", "rstatus=1", "rver=2", "rtime=9", "paylen=999")
	}
	if t.class == 0x81 {
		keys = u.directedRoute()
	}
	if u.IntN(20) == 0 {
		t.class = pick(u, 0x00, 0x01, 0x03, 0x04, 0x07, 0x30, 0x60)
	}
	u.line("rx class=%#x method=%#x tid=%s%s%s%s", t.class, t.method^pick(u, 0x80, 0x80, 0x80, 0x80, 0), t.tid, keys, u.route(),
		u.rarely(15, "base=2", "ver=3", "qp=0", "qp=1", "mod=1", "oui=9", "attr=1", "cs=5"))
}

func (u *unruly) other() {
	switch u.IntN(10) {
	case 0, 1:
		u.holding = !u.holding
		u.line("%s", when(u.holding, "hold")+when(!u.holding, "release"))
		u.flooded = false
	case 2, 3:
		u.line("%s", pick(u, "complete", "complete count=3", "fail", "fail vendor=5"))
	case 4:
		u.line("read size=%d", pick(u, 0, 24, 100, 256, 9999))
	case 5:
		u.line("rx class=4 seg=1..70") // Nobody serves it, and while completions are held the replies fill the queue.
		u.flooded = u.holding
	case 6:
		u.serial++
		u.line("register agent=x%d class=%#x methods=%d rmpp=%d%s", u.serial, pick(u, 0, 1, 3, 4, 0x31, 0x50), u.IntN(3), u.IntN(3),
			u.rarely(3, "ver=0x83", "qp=0", "oui=0", "user-rmpp=1", "file=f"))
	default:
		if u.sends > 0 {
			timeout := when(!u.holding, u.rarely(2, "timeout=50", "timeout=2500"))
			u.line("modify id=%d%s", max(1, u.sends-u.IntN(3)), timeout)
		}
	}
}
