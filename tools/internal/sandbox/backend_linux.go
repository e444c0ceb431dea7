package sandbox

import (
	"errors"
	"fmt"
)

func chooseBackend(name string) (backend, error) {
	switch name {
	case Bubblewrap:
		return newBubblewrap()
	case Landlock:
		return newLandlock()
	case "":
		first, err := newBubblewrap()
		if err == nil {
			return first, nil
		}
		second, secondErr := newLandlock()
		if secondErr != nil {
			return nil, errors.Join(err, secondErr)
		}
		return second, nil
	}
	return nil, fmt.Errorf("there is no %s on Linux", name)
}

// fallBack checks with the plainest sandbox, so that nothing in a workspace can
// talk a Runtime out of the stronger back end.
func fallBack(failed backend) backend {
	if b, ok := failed.(*bubblewrap); !ok || b.works() {
		return nil
	}
	next, _ := newLandlock()
	return next
}
