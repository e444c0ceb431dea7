//go:build !linux && !darwin

package sandbox

import (
	"errors"
	"runtime"
)

func chooseBackend(string) (backend, error) {
	return nil, errors.New("there is no back end for " + runtime.GOOS)
}

func fallBack(backend) backend { return nil }
