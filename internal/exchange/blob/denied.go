package blob

import "errors"

// ErrDenied reports an object that the hub may not read. A bucket's policy can
// say so of one object and not of the next, as GuardDuty's does until it has
// tagged the object clean.
var ErrDenied = errors.New("the hub may not read the object")
