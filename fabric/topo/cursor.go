package topo

import (
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/ibfab/ibfab/fabric/wire"
)

// cursor takes a line apart from the left. White space between its parts never matters.
type cursor struct {
	rest   string
	ranOut bool // The line ended where more was needed.
}

func isDigit(b byte) bool  { return '0' <= b && b <= '9' }
func isLetter(b byte) bool { return 'a' <= b && b <= 'z' || 'A' <= b && b <= 'Z' }

// peek returns the next byte that is not white space, or 0 at the end of the line.
func (c *cursor) peek() byte {
	if c.rest = strings.TrimLeftFunc(c.rest, unicode.IsSpace); c.rest == "" {
		return 0
	}
	return c.rest[0]
}

// take passes over prefix if it comes next.
func (c *cursor) take(prefix string) (found bool) {
	c.peek()
	c.rest, found = strings.CutPrefix(c.rest, prefix)
	return found
}

func (c *cursor) span(belongs func(byte) bool) string {
	c.peek()
	n := 0
	for n < len(c.rest) && belongs(c.rest[n]) {
		n++
	}
	text := c.rest[:n]
	c.rest = c.rest[n:]
	return text
}

func (c *cursor) word() string   { return c.span(isLetter) }
func (c *cursor) digits() string { return c.span(isDigit) }

// atWordEnd reports whether what was just read is followed by space, a quotation mark or nothing.
func (c *cursor) atWordEnd() bool {
	next, _ := utf8.DecodeRuneInString(c.rest)
	return c.rest == "" || next == '"' || unicode.IsSpace(next)
}

func (c *cursor) token() string {
	return c.span(func(b byte) bool { return isLetter(b) || isDigit(b) })
}

// expected returns the error for a line that does not go on with what it should.
func (c *cursor) expected(what, example string) error {
	if c.peek() == 0 {
		c.ranOut = true
		return refuse("the line ends before %s", what).Remedy("write it like %s", example)
	}
	return refuse("expected %s, found %.20q", what, c.rest).Remedy("write it like %s", example)
}

// quoted reads text between quotation marks.
func (c *cursor) quoted(what string) (string, error) {
	if !c.take(`"`) {
		return "", c.expected(what+" in quotation marks", `"name"`)
	}
	text, rest, closed := strings.Cut(c.rest, `"`)
	if c.rest = rest; !closed {
		return "", c.expected("the quotation mark that closes "+what, `"name"`)
	}
	if text == "" {
		return "", refuse("%s is empty", what).Remedy("put a name between the quotation marks")
	}
	return text, nil
}

// description reads from a quotation mark to the last one on the line: ibnetdiscover does not escape
// those that a description holds.
func (c *cursor) description() (string, error) {
	c.take(`"`)
	end := strings.LastIndexByte(c.rest, '"')
	if end < 0 {
		c.rest = ""
		return "", c.expected("the quotation mark that closes the description", `# "node7 mlx5_0"`)
	}
	text := c.rest[:end]
	c.rest = c.rest[end+1:]
	return text, nil
}

// number reads an integer of at most so many bits, in decimal or after 0x.
func (c *cursor) number(what string, bits int) (uint64, error) {
	before := *c
	text := c.token()
	digits, hex := strings.CutPrefix(strings.ToLower(text), "0x")
	if digits == "" {
		return 0, c.expected(what, "36 or 0x24")
	}
	base := 10
	if hex {
		base = 16
	} else if len(text) > 1 && text[0] == '0' {
		return 0, refuse("%s, %.24s, starts with 0, which ibsim reads as octal", what, text).
			Remedy("drop the zero, or start a hexadecimal number with 0x")
	}
	value, err := strconv.ParseUint(digits, base, bits)
	if err != nil {
		return 0, before.expected(what+" of up to "+strconv.Itoa(bits)+" bits", "36 or 0x24")
	}
	return value, nil
}

// port reads "[7]", and drops the label such as "[ext 3]" that may follow it.
func (c *cursor) port() (int, error) {
	c.take("[")
	number, err := strconv.Atoi(c.digits())
	if err != nil || !c.take("]") {
		return 0, c.expected("a port number in brackets", "[7]")
	}
	if c.take("[") {
		label, rest, closed := strings.Cut(c.rest, "]")
		if closed && !strings.HasPrefix(label, "ext") {
			return 0, c.expected("the port's label", "[ext 3]")
		}
		if c.rest = rest; !closed {
			return 0, c.expected("the bracket that closes the port's label", "[ext 3]")
		}
	}
	return number, nil
}

// portGUID reads "(2c90300001dd1)", and returns 0 if there is none.
func (c *cursor) portGUID() (wire.GUID, error) {
	if !c.take("(") {
		return 0, nil
	}
	guid, err := strconv.ParseUint(strings.TrimPrefix(c.token(), "0x"), 16, 64)
	if err != nil || !c.take(")") {
		return 0, c.expected("a port GUID in parentheses", "(2c90300001dd1)")
	}
	return wire.GUID(guid), nil
}

// end makes sure that only a comment is left.
func (c *cursor) end() error {
	if next := c.peek(); next != 0 && next != '#' {
		return refuse("unexpected %.20q at the end of the line", c.rest).Remedy("remove it, or put # before it")
	}
	return nil
}
