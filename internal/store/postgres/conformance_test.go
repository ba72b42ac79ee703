package postgres

import (
	"fmt"
	"sync/atomic"
	"testing"

	"github.com/waybill/waybill/internal/store"
	"github.com/waybill/waybill/internal/store/storetest"
	"github.com/waybill/waybill/test/testenv"
)

// conform gives each check a schema of its own, which is quicker to make than a database.
func conform(t *testing.T, url string) {
	var schemas atomic.Int64
	storetest.Run(t, func(t *testing.T) store.Store {
		return open(t, Options{URL: url, Schema: fmt.Sprint("s", schemas.Add(1))})
	})
}

func TestConformance(t *testing.T) {
	t.Parallel()
	conform(t, newDatabaseURL(t))
}

func TestConformanceThroughPgBouncer(t *testing.T) {
	t.Parallel()
	conform(t, testenv.SharedPostgres(t).PgBouncer(t).SameDatabase(newDatabaseURL(t)))
}
