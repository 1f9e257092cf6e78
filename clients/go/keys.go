package vstate

import (
	"cmp"
	"strconv"
	"strings"
)

// own is in the name of every key that a store makes itself, so that a listing can pass over them.
const own = ":vstate-once:"

const slots = 16384

// hashTag gives the part of the key that decides its cluster slot, or "" if that is all of it.
func hashTag(key string) string {
	_, rest, _ := strings.Cut(key, "{")
	if tag, _, closed := strings.Cut(rest, "}"); closed {
		return tag
	}
	return ""
}

func slotOf(key string) uint16 { return crc16(cmp.Or(hashTag(key), key), 0) % slots }

// beside gives a key in the same slot. It begins with key, so that the same ACL patterns allow it.
func beside(key, name string) string {
	if key != "" && !strings.ContainsAny(key, "{}") {
		return key + own + "{" + key + "}:" + name
	}
	if hashTag(key) != "" {
		return key + own + name
	}
	// Stray braces would spoil a hash tag, so this looks for an ending that gives the same slot.
	stem := key + own + name + ":"
	slot, crc, ending := slotOf(key), crc16(stem, 0), 0
	for crc16(strconv.Itoa(ending), crc)%slots != slot {
		ending++
	}
	return stem + strconv.Itoa(ending)
}

// crc16 is the cluster's checksum, XMODEM, carried on from crc.
func crc16(text string, crc uint16) uint16 {
	for _, b := range []byte(text) {
		crc ^= uint16(b) << 8
		for range 8 {
			crc = crc<<1 ^ (crc>>15)*0x1021
		}
	}
	return crc
}

var globEscaper = strings.NewReplacer(`\`, `\\`, "*", `\*`, "?", `\?`, "[", `\[`, "]", `\]`)
