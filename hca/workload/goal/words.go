package goal

import (
	"errors"
	"strconv"
	"strings"
	"unicode"

	"github.com/ibfab/ibfab/internal/input"
)

// maxWords is more than the longest statement has.
const maxWords = 16

// splitter cuts lines into words, and drops comments. A colon or a brace is a word of its own.
type splitter struct {
	// comment is where the block comment began that is still open, or the zero position.
	comment input.Position
	words   [maxWords]string
}

// split returns the first words of a line. They are valid until the next call.
func (s *splitter) split(at input.Position, line string) []string {
	words := s.words[:0]
	for line != "" {
		if s.comment.Line != 0 {
			var closed bool
			if _, line, closed = strings.Cut(line, "*/"); closed {
				s.comment = input.Position{}
			}
			continue
		}
		switch line = strings.TrimLeftFunc(line, unicode.IsSpace); {
		case line == "", strings.HasPrefix(line, "//"):
			return words
		case strings.HasPrefix(line, "/*"):
			s.comment, line = at, line[len("/*"):]
		default:
			length := wordLength(line)
			if len(words) < maxWords {
				words = append(words, line[:length])
			}
			line = line[length:]
		}
	}
	return words
}

func wordLength(text string) int {
	for i, r := range text {
		if r == ':' || r == '{' || r == '}' || r == '/' || unicode.IsSpace(r) {
			return max(i, 1)
		}
	}
	return len(text)
}

// statement is the words of one line that are yet to be read. After the first error it reads nothing, and returns zeros.
type statement struct {
	at    input.Position
	words []string
	// form shows how a statement of this kind is written.
	form string
	err  *input.Error
}

// fail keeps the statement's first error.
func (s *statement) fail(err *input.Error) {
	if s.err == nil {
		s.err, s.words = err, nil
	}
}

// next takes a word. What names it for an error.
func (s *statement) next(what string) (word string) {
	if len(s.words) == 0 {
		if s.err == nil {
			s.fail(s.at.Errorf("the line ends where %s should be", what).Remedy("write %s, on one line", s.form))
		}
		return ""
	}
	word, s.words = s.words[0], s.words[1:]
	return word
}

// skip takes the next word if it is the given one.
func (s *statement) skip(word string) bool {
	found := len(s.words) > 0 && s.words[0] == word
	if found {
		s.words = s.words[1:]
	}
	return found
}

func (s *statement) expect(keyword string) {
	if !s.skip(keyword) {
		what := strconv.Quote(keyword)
		s.unexpected(what, s.next(what))
	}
}

func (s *statement) unexpected(what, word string) {
	s.fail(s.at.Errorf("expected %s, not %.40q", what, word).Remedy("write %s", s.form))
}

// number takes a decimal number that is at most the given one.
func (s *statement) number(what string, most uint64) uint64 {
	return s.parseNumber(what, s.next(what), most)
}

func (s *statement) parseNumber(what, word string, most uint64) uint64 {
	n, err := strconv.ParseUint(word, 10, 64)
	switch {
	case errors.Is(err, strconv.ErrSyntax):
		s.unexpected(what+" in decimal digits", word)
	case err != nil || n > most:
		s.fail(s.at.Errorf("%.40s is too large for %s", word, what).Remedy("use at most %d", most))
	default:
		return n
	}
	return 0
}

// end returns the statement's error, of which words that are left over are one.
func (s *statement) end() error {
	if len(s.words) > 0 {
		s.unexpected("the end of the line", s.words[0])
	}
	if s.err != nil {
		return s.err
	}
	return nil
}
