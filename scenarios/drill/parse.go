package drill

import (
	"maps"
	"slices"
	"strings"

	"github.com/ibfab/ibfab/internal/input"
	"github.com/ibfab/ibfab/sim"
)

// line is an input, or a comment or blank line, which has no verb and the time of the input before it.
type line struct {
	position input.Position
	text     string
	at       sim.Time
	verb     *verb
	values   values
}

func parse(name, text string) (*Drill, error) {
	if !strings.HasSuffix(text, "\n") {
		text += "\n"
	}
	d := &Drill{name: name, text: text}
	next, hasInput := line{position: input.Position{File: name}}, false
	for text := range strings.Lines(text) {
		next.position.Line++
		if isOutput(text) {
			continue
		}
		switch {
		case len(d.lines) == maxLines:
			return nil, next.position.Errorf("the drill is beyond the limit of %d lines other than outputs", maxLines).Remedy("split it")
		case len(text) > maxLineBytes:
			return nil, next.position.Errorf("the line is longer than the limit of %d bytes", maxLineBytes).Remedy("check that it is the right file")
		}
		next.text = text
		l, err := parseLine(next)
		if err != nil {
			return nil, err
		}
		d.lines, next.at, hasInput = append(d.lines, l), l.at, hasInput || l.verb != nil
	}
	if !hasInput {
		return nil, input.Position{File: name}.Errorf("the drill has no input, so it would check nothing").
			Remedy(`add lines such as "0 register agent=a"`)
	}
	return d, nil
}

func isOutput(line string) bool { return strings.HasPrefix(line, ">") }

// parseLine completes l, which comes with its position, its text and the time so far.
func parseLine(l line) (line, error) {
	code, _, _ := strings.Cut(l.text, "#")
	words := strings.Fields(code)
	if len(words) == 0 {
		return l, nil
	}
	var err error
	if l.at, err = parseTime(l.position, words[0], l.at); err != nil {
		return l, err
	}
	if len(words) == 1 {
		return l, l.position.Errorf("the time has no verb after it").Remedy(`use "wait" to let time pass`)
	}
	if l.verb = verbs[words[1]]; l.verb == nil {
		return l, l.position.Errorf("unknown verb %q", words[1]).
			Remedy("%s", input.Suggest(words[1], slices.Sorted(maps.Keys(verbs))))
	}
	l.values, err = parseValues(l.position, words[1], l.verb.keys, words[2:])
	return l, err
}

func parseTime(p input.Position, word string, now sim.Time) (sim.Time, error) {
	digits, relative := strings.CutPrefix(word, "+")
	count, ok := parseNumber(digits, day)
	if !ok {
		return 0, p.Errorf("%q is not a time", word).
			Remedy(`start an input with N or +N milliseconds, at most %d, and an output with ">"`, day)
	}
	at := sim.Time(milliseconds(count))
	if relative {
		at += now
	}
	switch {
	case at < now:
		return 0, p.Errorf("time goes back from %d to %d", inMilliseconds(now), count).
			Remedy("write +%d to count from the input before", count)
	case inMilliseconds(at) > day:
		return 0, p.Errorf("the time is %d ms, which is more than a day", inMilliseconds(at)).Remedy("stay within %d", day)
	}
	return at, nil
}

func parseValues(p input.Position, verb string, keys, words []string) (values, error) {
	parsed := make(values, len(words))
	for _, word := range words {
		key, text, _ := strings.Cut(word, "=")
		v := value{p, key, text}
		switch _, repeated := parsed[key]; {
		case text == "":
			return nil, p.Errorf("%q is not KEY=VALUE", word).Remedy(`put no space around "="`)
		case len(keys) == 0:
			return nil, p.Errorf("%s takes no keys", verb).Remedy("remove %q", word)
		case !slices.Contains(keys, key):
			return nil, p.Errorf("%s has no key %q", verb, key).Remedy("%s", input.Suggest(key, keys))
		case repeated:
			return nil, p.Errorf("%s is given twice", key).Remedy("keep one")
		}
		if limit, numeric := limits[key]; numeric {
			if _, ok := parseNumber(text, limit); !ok {
				return nil, v.notNumber(limit)
			}
		}
		parsed[key] = v
	}
	return parsed, nil
}

func milliseconds(count uint64) sim.Duration { return sim.Duration(count) * sim.Millisecond }

func inMilliseconds(t sim.Time) int64 { return int64(t) / int64(sim.Millisecond) }
