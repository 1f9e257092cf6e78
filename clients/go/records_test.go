package vstate

import (
	"encoding/json"
	"reflect"
	"testing"
)

func TestRecordsAreDecodedExactlyOrNotAtAll(t *testing.T) {
	type line struct {
		ID    int64
		Price float64
	}
	store := New[object](nil)
	lines, err := Records[line](store, json.RawMessage(`[{"id":9007199254740993,"price":0.1},{"id":2}]`))
	if err != nil || !reflect.DeepEqual(lines, []line{{9007199254740993, 0.1}, {2, 0}}) {
		t.Errorf("got %v and %v", lines, err)
	}
	for picked, part := range map[string]string{
		// That another record keeps these digits doesn't excuse this one.
		`[{"id":9007199254740993},{"price":9007199254740993}]`: `"record 1" exactly: its type would alter /Price`,
		`[{"id":"17"}]`: "record 0",
		`{"id":17}`:     "this is none",
		``:              "this is none",
	} {
		assertFails(t, failure(Records[line](store, json.RawMessage(picked))), part)
	}
}

func TestForIsSentFirst(t *testing.T) {
	txn := New[object](nil).Txn()
	step := txn.Edit("a", Append("/b", Chosen{}), Append("/b", "@"), For(First("$.a[?@ == 1]", 2), 1))
	want := []any{
		"EDIT", "PRESENT", "FOR", "FIRST", "2", "$.a[?@ == 1]", "OR", []byte("1"),
		"APPEND", "/b", "@", "APPEND", "/b", []byte(`"@"`),
	}
	if !reflect.DeepEqual(step.words, want) {
		t.Errorf("got %q", step.words)
	}
}
