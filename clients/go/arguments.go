package vstate

import (
	"errors"
	"fmt"
	"reflect"
	"strconv"
	"strings"
	"time"
)

// A badArgument stands in a command for one that can't be sent, and fails the call.
type badArgument string

func (b badArgument) Error() string { return string(b) }

// checkedWitness takes no float, which may have been rounded, and no bool, which would be sent as
// a version.
func checkedWitness(witness any) any {
	switch value := reflect.ValueOf(witness); {
	case value.CanInt():
		return value.Int()
	case value.CanUint():
		return value.Uint()
	case value.Kind() == reflect.String:
		word := strings.ToUpper(value.String())
		if word == "ANY" || word == "ABSENT" || word == "PRESENT" {
			return value.String()
		} else if _, err := strconv.ParseInt(word, 10, 64); err == nil {
			return word
		}
	}
	return badArgument(fmt.Sprintf("a witness is a version, ABSENT, PRESENT or ANY, and not this %T", witness))
}

// checkedTest keeps an operand from being taken for a clause, and a clause for an operand.
func checkedTest(test string, operands int) any {
	takes := 1
	switch strings.ToUpper(test) {
	case "PRESENT", "ABSENT":
		takes = 0
	case "EQ", "NE", "LT", "LE", "GT", "GE", "IN":
	default:
		return badArgument(fmt.Sprintf("%q is no test: use EQ, NE, LT, LE, GT, GE, IN, PRESENT or ABSENT", test))
	}
	if operands != takes {
		return badArgument(fmt.Sprintf("the test %s takes %d operands, and has %d", test, takes, operands))
	}
	return test
}

// checkedSource keeps a source from being taken for a keyword.
func checkedSource(source string) any {
	if reason, failed := strings.CutPrefix(source, invalid); failed {
		return badArgument(reason)
	} else if source != "" && !strings.Contains("/$@", source[:1]) {
		return badArgument(fmt.Sprintf("%q is no pointer and no path: those begin with /, $ or @", source))
	}
	return source
}

func checkedMillis(what string, duration time.Duration) any {
	if duration < time.Millisecond {
		return badArgument(fmt.Sprintf("%s must be at least 1ms, and is %v", what, duration))
	}
	return duration.Milliseconds()
}

func (s *Store[T]) checkSettings() error {
	switch confirms := s.Confirm != (Confirm{}); {
	case s.ResendTTL != 0 && s.ResendTTL < time.Millisecond:
		return errors.New("ResendTTL must be 0, or at least 1ms")
	case confirms && (s.Confirm.Replicas < 1 || s.Confirm.Timeout < time.Millisecond):
		return errors.New("a Confirm needs at least 1 replica and 1ms")
	case confirms && s.ResendTTL == 0:
		return errors.New("a Confirm needs the store's own receipts, so ResendTTL can't be 0")
	case confirms && optionsOf(s.waiters) == nil:
		if _, ring := s.waiters.(ringClient); !ring {
			return errors.New("a Confirm needs a Client, a ClusterClient or a Ring: give New one as its second client")
		}
	}
	return nil
}
