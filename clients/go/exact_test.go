package vstate

import (
	"encoding/json"
	"errors"
	"math"
	"math/big"
	"reflect"
	"testing"
	"time"
)

func read[T any](payload string) (value T, err error) {
	entry, err := New[T](nil).decode("a", outcome{"OK", "1", payload})
	if err != nil {
		return value, err
	}
	return entry.Value, nil
}

type level string

type ordinary struct {
	ID    uint64
	At    time.Time
	Pause time.Duration
	Raw   []byte
	Set   map[level]struct{}
	ByID  map[int64]float32
	Large big.Int
	Exact json.Number
	Maybe *string
	Any   any
}

func TestOrdinaryValuesComeBackAsTheyWere(t *testing.T) {
	value := ordinary{
		math.MaxUint64, time.Unix(1e9, 1).UTC(), 1<<62 + 1, []byte{0xff, 0}, map[level]struct{}{"high": {}},
		map[int64]float32{math.MinInt64: 0.1, 7: math.MaxFloat32}, *new(big.Int).Lsh(big.NewInt(1), 99),
		"0.10000000000000000001", new("<é\ufffd>"),
		object{"small": 1.5, "all": []any{json.Number("924350378579310534"), json.Number("1e400"), 1e22}},
	}
	if again := must(read[ordinary](string(must(marshal(value))))); !reflect.DeepEqual(again, value) {
		t.Errorf("got %v", again)
	}
}

func TestAValueThatJSONWouldAlterIsNamed(t *testing.T) {
	type tagged struct {
		Loads []float64 `json:"loads,omitempty"`
		Skip  func()    `json:"-"`
	}
	cycle := object{}
	cycle["a"], cycle["b"] = cycle, cycle
	for part, value := range map[string]any{
		"/a~1b/loads/1 is NaN":     object{"a/b": &tagged{Loads: []float64{0, math.NaN()}}},
		"/text isn't valid UTF-8":  object{"text": "\xff"},
		"/? isn't valid UTF-8":     object{"\xff": 1},
		"/done is a chan int":      object{"done": make(chan int)},
		"/cause is a errors.":      object{"cause": errors.New("lost")},
		"/n is a big.Int":          map[string]big.Int{"n": *big.NewInt(1)},
		"the value is a struct { ": struct{ status string }{"done"},
		"cycle":                    cycle,
	} {
		assertFails(t, failure(marshal(value)), part)
	}
}

type floats struct {
	Wide   []float64
	Narrow float32
	Text   string
}

func TestAMemberThatItsTypeWouldAlterIsNamed(t *testing.T) {
	for payload, member := range map[string]string{
		`{"wide":[1, 924350378579310534]}`:  "/Wide/1",
		`{"Wide":[0.10000000000000000001]}`: "/Wide/0",
		`{"Wide":[1e-400]}`:                 "/Wide/0",
		`{"Narrow":16777217}`:               "/Narrow",
		`{"Text":"\ud83d"}`:                 "/Text",
		"{\"Text\":\"\xe9\"}":               "/Text",
	} {
		assertFails(t, failure(read[floats](payload)), member)
	}
	for _, payload := range []string{
		`{"Wide":[0.10000000000000001, 1.50, 1E+22, -0.0, 9007199254740992], "Narrow": 0.25000000}`,
		`{"other":924350378579310534, "Text":"\ud83d\ude00 \\ud83d 924350378579310534"}`,
	} {
		must(read[floats](payload))
	}
}

func TestAnUpdateKeepsARoundedNumberButDoesNotBuildOnIt(t *testing.T) {
	client, key := connect(t, "VSTATE_PORT")
	type task struct {
		ID    float64   `json:"id"`
		Loads []float64 `json:"loads"`
	}
	ctx, store := t.Context(), New[task](client)
	must(client.Do(ctx, "VSTATE.SET", key, `{"id":9007199254740993,"loads":[1,0.10000000000000000001],"eu":1}`).Result())
	assertFails(t, failure(store.Update(ctx, key, func(old task) (task, error) { return task{old.ID * 2, old.Loads}, nil })), "/id")
	must(store.Update(ctx, key, func(old task) (task, error) { return task{old.ID, append([]float64{7}, old.Loads...)}, nil }))
	want := `{"id":9007199254740993,"loads":[7,1,0.10000000000000000001],"eu":1}`
	if stored := must(client.Do(ctx, "VSTATE.GET", key).Slice())[1]; stored != want {
		t.Errorf("got %v", stored)
	}
}

func TestAnUpdateThroughAMapTakesAnEntryThatAnEditorHasSaved(t *testing.T) {
	client, key := connect(t, "VSTATE_PORT")
	must(client.Set(t.Context(), key, "{\n  \"@v\": 924350378579310534,\n  \"n\": 1\n}\n", 0).Result())
	store := New[object](client)
	must(store.Update(t.Context(), key, func(old object) (object, error) { old["n"] = 2; return old, nil }))
	if value := must(store.Get(t.Context(), key)).Value; !reflect.DeepEqual(value, object{"n": 2.0}) {
		t.Errorf("got %v", value)
	}
}
