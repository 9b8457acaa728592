package topo

import (
	"math/bits"
	"strings"
	"unicode"

	"github.com/ibfab/ibfab/fabric/wire"
	"github.com/ibfab/ibfab/internal/input"
)

// A choices has a bit for each width or speed that a port may use. Zero means that nothing was said.
type choices uint16

// upTo returns all choices that are not above limit.
func upTo[T wire.Width | wire.Speed](limit T) choices { return 2<<limit - 1 }

// decodeMask translates a mask of PortInfo, whose bits stand for values from the lowest bit on.
func decodeMask[T wire.Width | wire.Speed](mask uint64, values ...T) (set choices, ok bool) {
	for i, value := range values {
		set |= choices(mask>>i&1) << value
	}
	return set, mask>>len(values) == 0
}

// best returns the highest choice that two ends share, or 0 if neither states any.
func best(a, b choices) (value uint8, agreed bool) {
	if a == 0 || b == 0 {
		a, b = a|b, a|b
	}
	return uint8(bits.Len16(uint16(a&b) >> 1)), a&b != 0 || a == 0
}

// enableMasks is ibsim's way to state a rate.
type enableMasks struct{ widths, speeds, extendedSpeeds choices }

// offer is what one end of a cable says about its rate.
type offer struct {
	named          wire.LinkRate // As ibnetdiscover prints it, if it does.
	widths, speeds choices
}

// offerOf returns the offer of an end that names a rate, or that says nothing if the rate is zero.
func offerOf(rate wire.LinkRate) offer {
	if !rate.Valid() {
		return offer{}
	}
	return offer{rate, upTo(rate.Width), upTo(rate.Speed)}
}

// setMask sets the mask that ibsim knows by the letter w, s or e.
func (r *reader) setMask(m *enableMasks, letter byte, mask uint64) error {
	ok, meaning := false, ""
	switch letter {
	case 'w':
		m.widths, ok = decodeMask[wire.Width](mask, 1, 4, 8, 12, 2)
		ok, meaning = ok && mask != 0, "1 (1x), 2 (4x), 4 (8x), 8 (12x) and 16 (2x)"
		if mask == 4 {
			r.warnings.Add(r.at.Errorf("a width of 4 is a mask, which means 8x").Remedy("for 4x, write 2"))
		}
	case 's':
		if mask == 0 {
			mask = 4 // "ibnetdiscover -f" prints 0 beside extended speeds, and ibsim takes it for QDR.
		}
		m.speeds, ok = decodeMask(mask, wire.SDR, wire.DDR, wire.QDR)
		meaning = "1 (SDR), 2 (DDR) and 4 (QDR)"
	case 'e':
		m.extendedSpeeds, ok = decodeMask(mask, wire.FDR, wire.EDR, wire.HDR, wire.NDR)
		meaning = "1 (FDR), 2 (EDR), 4 (HDR) and 8 (NDR)"
	}
	if !ok {
		return refuse("%d is not a valid mask", mask).Remedy("add up some of %s", meaning)
	}
	return nil
}

// readOffer reads the rest of a port line. A rate such as 4xEDR outweighs masks such as w=2.
func (r *reader) readOffer(c *cursor) (offer, error) {
	options, comment, _ := strings.Cut(c.rest, "#")
	tail := comment
	if start := strings.IndexByte(comment, '"'); start >= 0 {
		c.rest = comment[start:]
		if _, err := c.description(); err != nil {
			return offer{}, err
		}
		tail = c.rest
	}
	var o offer
	var masks []string
	for i, text := range [...]string{options, tail} {
		for word := range strings.FieldsSeq(text) {
			switch {
			case len(word) >= 2 && word[1] == '=' && strings.ContainsAny(word[:1], "wse"):
				masks = append(masks, word)
			case strings.Contains(word, "??") || strings.Contains(word, "xundefined"):
				r.warnUnknownRate()
			case isRate(word):
				rate, err := wire.ParseLinkRate(word)
				if err != nil {
					c.ranOut = strings.HasSuffix(comment, word)
					return offer{}, err
				}
				o = offerOf(rate)
			case i == 0:
				return offer{}, refuse("unexpected %.20q after the peer", word).Remedy("remove it, or put # before it")
			}
		}
	}
	if o.named.Valid() {
		return o, nil
	}
	return r.readMasks(masks)
}

// isRate reports whether a word is meant as a rate, rightly or not. "0x24" and "2x100G" are not.
func isRate(word string) bool {
	speed := strings.TrimLeft(word, "0123456789")
	if speed == word || word[0] == '0' || speed == "" || speed[0] != 'x' && speed[0] != 'X' {
		return false
	}
	return len(speed) == 1 || unicode.IsLetter(rune(speed[1]))
}

func (r *reader) readMasks(words []string) (offer, error) {
	masks := r.settings.masks
	for _, word := range words {
		c := cursor{rest: word[2:]}
		mask, err := c.number("the mask after "+word[:2], 8)
		if err == nil {
			err = r.setMask(&masks, word[0], mask)
		}
		if err != nil {
			return offer{}, err
		}
	}
	return offer{widths: masks.widths, speeds: masks.speeds | masks.extendedSpeeds}, nil
}

// negotiate returns the rate of a cable from what its ends say, or zero if they say nothing.
func (s *source) negotiate(near, far offer, at, farAt input.Position) (wire.LinkRate, error) {
	if near.named.Valid() && far.named.Valid() {
		rate := near.named
		if far.named.BitsPerSecond() < rate.BitsPerSecond() {
			rate = far.named
		}
		if near.named != far.named {
			s.warnings.Add(at.Errorf("this cable is %v here and %v at %v, so it runs at %v", near.named, far.named, farAt, rate).
				Remedy("make the two ends agree"))
		}
		return rate, nil
	}
	width, widthAgreed := best(near.widths, far.widths)
	speed, speedAgreed := best(near.speeds, far.speeds)
	rate := wire.LinkRate{Width: wire.Width(width), Speed: wire.Speed(speed)}
	switch {
	case !widthAgreed || !speedAgreed:
		return rate, at.Errorf("this end of the cable has no width or no speed in common with the other, at %v", farAt).
			Remedy("give both ends the same masks")
	case width == 0 && speed != 0:
		rate.Width = 4
	case width != 0 && speed == 0:
		rate.Speed = wire.SDR
	default:
		return rate, nil
	}
	s.warnings.Add(at.Errorf("only half of this cable's rate is stated, so it runs at %v as in ibsim", rate).
		Remedy("end the line with a whole rate, such as # 4xEDR"))
	return rate, nil
}
