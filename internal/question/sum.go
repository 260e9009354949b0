package question

import (
	"fmt"
	"math/rand/v2"
	"strconv"
	"strings"
)

// NewSum returns a small one and its result. It makes a person stop and read, and proves no more.
func NewSum() (text, result string) {
	a, b := 2+rand.N(18), 2+rand.N(8)
	return fmt.Sprintf("%d + %d", a, b), strconv.Itoa(a + b)
}

// confirmBySum turns a yes into a no unless the sum is right.
func (s session) confirmBySum() (Answer, error) {
	text, result := NewSum()
	line, err := (&lineEditor{dialog: s.dialog}).read("To confirm, what is " + text + "? ")
	if err != nil {
		return Silence, err
	} else if strings.TrimSpace(line) != result {
		s.print("ua: skipped: that is not the sum\n")
		return Skip, nil
	}
	return Yes, nil
}
