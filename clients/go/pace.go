package vstate

import "cmp"

const shortPage, longestPage, pageBytes = 8, 100, 4 << 20

// A pace is how many records or entries a mirror asks for at a time.
type pace struct {
	wanted int
	large  map[string]int // the sizes of those held payloads that could make a page too large
}

func (p *pace) hold(key string, size int) {
	if size > pageBytes/longestPage {
		p.large[key] = size
	} else {
		delete(p.large, key)
	}
}

// count leaves a few a page beside one huge entry, or the mirror couldn't keep up with the others.
func (p *pace) count() int {
	count := cmp.Or(p.wanted, shortPage)
	for _, size := range p.large {
		count = min(count, max(shortPage, pageBytes/size))
	}
	return count
}

// learn takes the length of the last page, and its largest item. Only a full one lets the next grow.
func (p *pace) learn(items, largest int) {
	fitting := pageBytes / max(1, largest)
	if count := p.count(); items >= count {
		items *= 4
	} else if items == 0 {
		fitting = count
	}
	p.wanted = max(1, min(longestPage, max(shortPage, items), fitting))
}
