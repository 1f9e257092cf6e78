package vstate

import (
	"maps"
	"slices"
)

// KeepAll is the length of a stream that is never trimmed.
const KeepAll = -1

const defaultFeedBytes = 128 << 20

// Log says what a record of the store's feed holds, besides the key and its versions.
type Log struct {
	New, Old bool // the payload after and before the write
	Pick     []string
	Fields   map[string]string
}

// logStep gives nil for a store without a feed.
func (s *Store[T]) logStep() (*part, error) {
	if s.Feed == "" {
		return nil, nil
	}
	words := recordWords("LOG", s.FeedLength, s.FeedBytes, s.Log.Fields)
	if s.Log.New {
		words = append(words, "NEW")
	}
	if s.Log.Old {
		words = append(words, "OLD")
	}
	for _, source := range s.Log.Pick {
		words = append(words, Pick(source)...)
	}
	words, err := s.encode(s.Feed, words, nil)
	return &part{s.Feed, words}, err
}

// recordWords sorts the fields, since a receipt answers only the same bytes.
func recordWords(step string, length int, bytes int64, fields map[string]string) []any {
	words := []any{step}
	if length < KeepAll || bytes < 0 {
		return append(words, badArgument("a stream's bound can't be negative"))
	}
	if length > 0 {
		words = append(words, "MAXLEN", "~", length)
	}
	if bytes > 0 && length != KeepAll {
		words = append(words, "MAXBYTES", bytes)
	}
	for _, name := range slices.Sorted(maps.Keys(fields)) {
		words = append(words, "FIELD", name, fields[name])
	}
	return words
}
