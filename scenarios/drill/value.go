package drill

import (
	"math"
	"strconv"
	"strings"

	"github.com/ibfab/ibfab/internal/input"
)

const max24 = 1<<24 - 1

// limits holds the largest value of each key that is a plain number.
var limits = map[string]uint64{
	"recvq": math.MaxInt32, "sendq": math.MaxInt32, "user-rmpp": 1,
	"timeout": day, "retries": math.MaxInt32, "count": math.MaxUint32, "vendor": math.MaxUint32, "size": maxLength,

	"lid": math.MaxUint16, "qp": 1, "rqp": max24, "sl": 15, "pkey": math.MaxUint16,

	"base": math.MaxUint8, "class": math.MaxUint8, "ver": math.MaxUint8, "method": math.MaxUint8,
	"status": math.MaxUint16, "cs": math.MaxUint16, "attr": math.MaxUint16, "mod": math.MaxUint32,
	"oui": max24, "len": maxLength, "fill": fillPeriod - 1,

	"rver": math.MaxUint8, "rtime": 31, "rstatus": math.MaxUint8, "paylen": math.MaxUint32, "win": math.MaxUint32,

	"hop": math.MaxUint8, "drslid": math.MaxUint16, "drdlid": math.MaxUint16,
}

// value is one KEY=VALUE. It keeps its own position, since a default is used far from where it is written.
type value struct {
	position  input.Position
	key, text string
}

// values is the keys of an input. The text of a key that is absent is empty.
type values map[string]value

func (vs values) has(key string) bool { return vs[key].text != "" }

// number returns the value of a key in [limits], which was checked when it was read.
func (vs values) number(key string, otherwise uint64) uint64 {
	if n, ok := parseNumber(vs[key].text, limits[key]); ok {
		return n
	}
	return otherwise
}

func parseNumber(text string, limit uint64) (uint64, bool) {
	if text == "" {
		return 0, false
	}
	base := 10
	if digits, ok := strings.CutPrefix(text, "0x"); ok {
		text, base = digits, 16
	}
	n, err := strconv.ParseUint(text, base, 64)
	return n, err == nil && n <= limit
}

// bytes reads a comma list of at most so many numbers, each up to a limit.
func (v value) bytes(most int, limit uint8) ([]byte, error) {
	if v.text == "" {
		return nil, nil
	}
	var list []byte
	for item := range strings.SplitSeq(v.text, ",") {
		n, ok := parseNumber(item, uint64(limit))
		if !ok || len(list) == most {
			return nil, v.wrong().Remedy("list up to %d numbers from 0 to %d, with commas between", most, limit)
		}
		list = append(list, byte(n))
	}
	return list, nil
}

func (v value) wrong() *input.Error { return v.position.Errorf("%s cannot be %q", v.key, v.text) }

func (v value) notNumber(limit uint64) error {
	return v.wrong().Remedy("give a number from 0 to %d, in decimal or 0x hex", limit)
}
