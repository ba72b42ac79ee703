package postgres

import (
	"context"
	"errors"
	"strings"
	"time"

	"github.com/jackc/pgx/v5/pgconn"
)

// failure is a driver's error, reduced to what this package and its callers act on.
type failure struct {
	text string
	// cause is the context's error, if that ended the call.
	cause error
	// rolledBack means that the server refused, so surely nothing was committed.
	rolledBack bool
	// locked means that it refused because another session holds a lock.
	locked       bool
	disconnected bool
}

func (f *failure) Error() string { return f.text }
func (f *failure) Unwrap() error { return f.cause }

func (db *database) failure(err error) *failure {
	f := &failure{text: db.label + ": " + err.Error() + db.advice(err), rolledBack: refused(err), locked: sqlState(err) == lockNotAvailable}
	for _, cause := range []error{context.Canceled, context.DeadlineExceeded} {
		if errors.Is(err, cause) {
			f.cause = cause
		}
	}
	return f
}

// advice explains the errors whose own words point elsewhere.
func (db *database) advice(err error) string {
	_, connecting := errors.AsType[*pgconn.ConnectError](err)
	switch last := db.growth.refused.Load(); {
	case errors.Is(err, errNoAnswer) && last != nil && time.Since(last.at) < callTimeout:
		return "; a further connection was refused: " + last.cause.Error()
	case connecting && sqlState(err) == undefinedObject:
		return "; a parameter of the URL that the driver does not know is sent as a setting of the server: remove it, or correct its name"
	case errors.Is(err, errNoAnswer) && db.standby != nil && db.standby.named.Load():
		return "; commits wait while the synchronous standby is away"
	}
	return ""
}

// withCause replaces the driver's error if one of this package's time limits has ended the call.
func withCause(ctx context.Context, err error) error {
	if errors.Is(context.Cause(ctx), errNoAnswer) {
		return errNoAnswer
	}
	return err
}

// SQLSTATE codes.
const (
	readOnlyTransaction   = "25006"
	deadlockDetected      = "40P01"
	insufficientPrivilege = "42501"
	undefinedObject       = "42704"
	lockNotAvailable      = "55P03"
)

func sqlState(err error) string {
	if answer, ok := errors.AsType[*pgconn.PgError](err); ok {
		return answer.Code
	}
	return ""
}

// refused reports an error that the server raises only before a commit, and
// that one write of a batch can cause. It names them, because a pooler that
// loses the server in mid-commit also answers with an error.
func refused(err error) bool {
	// Bad data, a broken constraint, a value too large, a trigger's exception.
	for _, prefix := range []string{"22", "23", "54", "P0", deadlockDetected, lockNotAvailable} {
		if strings.HasPrefix(sqlState(err), prefix) {
			return true
		}
	}
	return false
}
