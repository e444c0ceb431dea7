//go:build !unix

package sandbox

import (
	"context"
	"errors"
)

// Detach needs a Unix system.
func (*Box) Detach(context.Context, Detached) (*Held, error) { return nil, errors.ErrUnsupported }
