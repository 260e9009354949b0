//go:build !linux

package audit

import (
	"errors"
	"os"
)

// allocatePastEnd leaves the reserve to the spare file.
func allocatePastEnd(*os.File, int64, int64) error { return errors.ErrUnsupported }
