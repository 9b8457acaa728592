package input

import (
	"fmt"
	"strings"

	"github.com/agnivade/levenshtein"
)

// Nearest returns the valid word that word is most likely a misspelling of.
func Nearest(word string, valid []string) (string, bool) {
	word = strings.ToLower(word)
	// Beyond this many edits a suggestion misleads more than it helps.
	best, limit := "", 2+len(word)/4
	for _, candidate := range valid {
		if lengthGap := len(candidate) - len(word); lengthGap > limit || -lengthGap > limit {
			continue
		}
		if edits := levenshtein.ComputeDistance(word, strings.ToLower(candidate)); edits <= limit && edits < len(candidate) {
			best, limit = candidate, edits-1
		}
	}
	return best, best != ""
}

// Suggest words the remedy for an unknown word: the nearest valid one, or else the choices.
func Suggest(word string, valid []string) string {
	if nearest, ok := Nearest(word, valid); ok {
		return fmt.Sprintf("did you mean %q?", nearest)
	}
	if len(valid) == 0 {
		return "there is none to choose from"
	}
	return "use one of " + List(valid)
}

// List joins words for a message, and cuts a long list short.
func List(words []string) string {
	const most = 20
	if len(words) > most {
		return fmt.Sprintf("%s and %d more", strings.Join(words[:most], ", "), len(words)-most)
	}
	return strings.Join(words, ", ")
}
