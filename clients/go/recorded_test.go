package vstate

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/redis/go-redis/v9"
)

func TestChangesApplyAtByteOffsets(t *testing.T) {
	for _, c := range [][3]string{
		{`{"n":1}`, "", `{"n":1}`},
		{`{"n":1}`, "5,1,2:10;", `{"n":10}`},
		{`{"é":"ü","n":1}`, "15,1,1:2;", `{"é":"ü","n":2}`},
		{`"é"`, "2,1,1:\xa8;", `"è"`},
		{"abcdef", "0,1,0:;1,0,1:X;6,0,2:YZ;", "XbcdefYZ"},
		{"ab", "1,0,8:0,1,1:;;;", "a0,1,1:;;b"},
		{"\xff\x00", "0,2,0:;", ""},
	} {
		if got, fits := splice(c[0], c[1]); !fits || got != c[2] {
			t.Errorf("%q with %q gives %q, %v", c[0], c[1], got, fits)
		}
	}
}

func TestChangesThatDontFitAreRefused(t *testing.T) {
	const most = "9223372036854775807"
	for _, changes := range []string{
		"4,0,0:;", "2,2,0:;", "2,1,0:;1,1,0:;", "0,2,0:;1,1,0:;", "0,0,2:x;", "0,0,1:xy;", "0,0,1:x", "0,0:x;",
		"-1,0,0:;", "+1,0,0:;", ",,:;", "0,0,0:;;", "x", most + ",1,0:;", "1," + most + ",0:;", "0,0," + most + ":;", most + "0,0,0:;",
	} {
		if got, fits := splice("abc", changes); fits {
			t.Errorf("%q gives %q", changes, got)
		}
	}
}

func TestRandomChangesGiveTheTextThatTheyWereMadeFrom(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	text := func() string {
		const alphabet = "01,:;\xc3\xa9"
		bytes := make([]byte, random.IntN(5))
		for i := range bytes {
			bytes[i] = alphabet[random.IntN(len(alphabet))]
		}
		return string(bytes)
	}
	for range 2000 {
		var base, changes, want string
		for range random.IntN(5) {
			kept, removed, added := text(), text(), text()
			changes += fmt.Sprintf("%d,%d,%d:%s;", len(base+kept), len(removed), len(added), added)
			base, want = base+kept+removed, want+kept+added
		}
		tail := text()
		if got, fits := splice(base+tail, changes); !fits || got != want+tail {
			t.Fatalf("%q with %q gives %q, %v", base+tail, changes, got, fits)
		}
	}
}

// message takes names and values with spaces between them.
func message(fields string) redis.XMessage {
	values, words := object{}, strings.Fields(fields)
	for i := 0; i < len(words); i += 2 {
		values[words[i]] = words[i+1]
	}
	return redis.XMessage{Values: values}
}

func TestChangesApplyOnlyToTheirPreviousVersion(t *testing.T) {
	r, _ := parseRecord(message("key k op update version 6 previous 5 more 0 changes 0,1,1:b;"))
	if got, fits := r.applyTo(raw{"5", "a"}); !fits || got != (raw{"6", "b"}) {
		t.Errorf("got %v, %v", got, fits)
	}
	for _, held := range []raw{{"4", "a"}, {"5", ""}, {}} {
		if got, fits := r.applyTo(held); fits {
			t.Errorf("%v gives %v", held, got)
		}
	}
}

func TestRecordsOfAnotherShapeAreSkipped(t *testing.T) {
	for fields, want := range map[string]bool{
		"op reset": true,
		"key k op create version 5 more 0 new {}": true,
		"key k op delete more 0 cause expired":    true,
		"op reset by ann":                         false,
		"event started":                           false,
		"key k op update version 5 more 0":        false,
		"key k op delete previous 5 more 0":       false,
		"key k op create version 5 new {}":        false,
	} {
		if _, ok := parseRecord(message(fields)); ok != want {
			t.Errorf("%s: got %v", fields, ok)
		}
	}
}
